"""What a model and its columns are. It needs no torch."""
