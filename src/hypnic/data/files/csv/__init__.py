"""Comma-separated text: `lines` splits it, `header` decides what each column is, and `body` reads the values."""
