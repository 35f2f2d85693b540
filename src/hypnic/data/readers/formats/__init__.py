"""A reader for each file format. Each one gives a `Source`, and `detect` chooses between them."""
