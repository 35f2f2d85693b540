"""Turning the cells of a `Source` into numbers, categories, labels and weights."""
