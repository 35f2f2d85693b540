"""Tables as text. `dialect` and `header` judge the first lines; `read` has Arrow parse the rest, a chunk at a time."""
