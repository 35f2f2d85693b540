"""The training process: it runs one attempt at a job after another."""
