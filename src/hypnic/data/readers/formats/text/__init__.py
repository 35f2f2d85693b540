"""Tables as text. `dialect`, `outline` and `header` judge the first lines, and `reader` has Arrow parse them all."""
