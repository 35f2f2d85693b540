"""Users' files as tables, and tables as a network's units. It needs no torch.

`readers` turn a file into a `table`, `profiling` measures its columns, `columns` maps them to units and back, and
`writers` turn rows into a file again. All of them share `table`, `spelling` and `limits`. `split` holds out
validation rows.
"""
