"""The ways to learn a network from batches."""
