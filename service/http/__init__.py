"""What the routes have in common: keys, paging and errors."""
