"""Measuring what the columns of a table hold, so that each can be given a kind."""
