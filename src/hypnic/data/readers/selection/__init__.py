"""Deciding which columns of a file are learned, which hold labels or weights, and which are left out."""
