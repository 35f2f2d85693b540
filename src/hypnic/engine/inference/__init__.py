"""The calls that a trained network answers."""
