"""What a table's columns hold, and so which kind each one is."""
