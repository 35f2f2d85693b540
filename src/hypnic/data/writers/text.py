"""Writing an Arrow table as CSV or TSV. Arrow's own writer would quote every cell of text, and guard none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hypnic.data.spelling import escaped
from hypnic.data.writers.columns import to_text

# It starts as a formula does, but holds nothing that could be run: -3,5 or -$1,200 or +7.5%.
_SIGNED_AMOUNT = r"^ *[+-][$€£]?[0-9][0-9.,]* ?[%€]?$"
_MAY_BE_FORMULA = r"^[\s\pZ\pC]*[=+\-@＝＋－＠]|^[\t\r\n]"


def header(names: list[str], separator: str) -> bytes:
    return _join(_guarded_and_quoted(pa.array(names, pa.string()), separator), len(names), separator)


def lines(table: pa.Table, separator: str, decimal: str) -> bytes:
    """Return the table's rows, in which no cell is a formula to a spreadsheet."""
    # All the cells go in one array, so that a wide table costs no more than a long one.
    by_column = pa.concat_arrays([to_text(column.combine_chunks(), decimal) for column in table.columns])
    order = np.arange(len(by_column)).reshape(table.num_columns, -1).T.ravel()
    cells = _guarded_and_quoted(by_column.take(order).fill_null(""), separator)
    if table.num_columns == 1:
        cells = pc.if_else(pc.equal(cells, ""), '""', cells)  # or the row would be a blank line
    return _join(cells, table.num_columns, separator)


def _guarded_and_quoted(cells: pa.Array, separator: str) -> pa.Array:
    needs_quotes = f'["\r\n{separator}]'
    is_special = pc.match_substring_regex(cells, f"{_MAY_BE_FORMULA}|{needs_quotes}")
    special = cells.filter(is_special)
    if not len(special):
        return cells

    is_suspect = pc.and_not(
        pc.match_substring_regex(special, _MAY_BE_FORMULA), pc.match_substring_regex(special, _SIGNED_AMOUNT)
    )
    guarded = pa.array(map(escaped, special.filter(is_suspect).to_pylist()), pa.string())
    special = pc.replace_with_mask(special, is_suspect, guarded)

    quoted = pc.binary_join_element_wise('"', pc.replace_substring(special, '"', '""'), '"', "")
    special = pc.if_else(pc.match_substring_regex(special, needs_quotes), quoted, special)
    return pc.replace_with_mask(cells, is_special, special)


def _join(cells: pa.Array, width: int, separator: str) -> bytes:
    rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, width, dtype=np.int32), cells)
    all_rows = pa.ListArray.from_arrays([0, len(rows)], pc.binary_join(rows, separator))
    content: bytes = pc.binary_join(all_rows, "\r\n")[0].as_buffer().to_pybytes()
    return content + b"\r\n"
