"""Answering for a trained network, a block of rows at a time."""
