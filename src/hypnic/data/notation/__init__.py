"""Text that stands for numbers: `amounts` such as $1,200.50, `dates`, and the `remarks` among them, such as <0.3.

Uploads and requests are read by the same functions. They take Arrow arrays of trimmed text, and give NaN for a cell
that is not in the notation.
"""
