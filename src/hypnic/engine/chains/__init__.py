"""Markov chains: the ways to move them, and where they start."""
