"""Measures of a table's samples and of a model's labels. They see only arrays, and owe nothing to the model."""
