"""Settling whether 01/02/2024 is in January or in February, from the rest of the file."""

import pyarrow as pa
import pyarrow.compute as pc

from hypnic.data.readers.source import Source
from hypnic.spec.notation import DateOrder

_DAY = "(1[3-9]|2[0-9]|3[01])"  # that cannot be a month
_MONTH = "(0?[1-9]|1[0-2])"
_YEAR = "([0-9]{2}|[0-9]{4})([ .,T]|$)"
_PROOFS: dict[DateOrder, str] = {
    "dmy": f"^ *{_DAY}[-/.] ?{_MONTH}[-/.] ?{_YEAR}",
    "mdy": f"^ *{_MONTH}[-/.] ?{_DAY}[-/.] ?{_YEAR}",
}


def proven_order(source: Source, column: int, text_columns: list[int]) -> DateOrder | None:
    """Return the order that a later cell of the column shows or, failing that, the one that all other columns show."""
    elsewhere: set[DateOrder] = set()
    for batch in source.batches(text_columns, text_columns):
        for each, cells in zip(text_columns, batch.cells, strict=True):
            texts = cells.cast(pa.string())
            orders = [
                order for order, proof in _PROOFS.items() if pc.any(pc.match_substring_regex(texts, proof)).as_py()
            ]
            if each == column and orders:
                return orders[0]
            elsewhere.update(orders)
    return elsewhere.pop() if len(elsewhere) == 1 else None
