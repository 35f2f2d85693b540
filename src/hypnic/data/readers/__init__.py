"""Reading users' files. `upload` reads one as a data set, and `request` as rows for a model.

`formats` opens a file as a `Source`, `selection` chooses its columns, and `parsing` turns their cells into numbers,
which an upload collects in a `Spool`.
"""
