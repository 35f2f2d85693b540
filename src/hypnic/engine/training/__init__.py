"""Training runs, their stages and the learning rules."""
