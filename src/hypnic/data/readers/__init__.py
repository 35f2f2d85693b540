"""Reading the files that users upload. `read.read_table` is the way in."""
