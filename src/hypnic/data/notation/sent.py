"""How a file that is sent to a model writes a column, which may not be how the training data did.

The same table has $1,200.50 in one CSV file, 1.200,50 $ in another, and a bare number in a workbook or in Parquet.
"""

import re
from collections.abc import Sequence

from hypnic.data.notation.amounts import Amount, split_amount
from hypnic.spec.notation import AmountNotation, DateNotation

SAMPLE_CELLS = 2000  # different ones, by which a column is judged
ISO_DAY = "%Y-%m-%d"


def amount_notation(texts: Sequence[str], own: AmountNotation, file_decimal: str) -> AmountNotation:
    """Return the notation of a column's different cells. `own` is the model's, and stands where they show no other."""
    found = [amount for amount in map(split_amount, texts[:SAMPLE_CELLS]) if amount]
    if not found:
        return own
    decimal = _decimal_of(found, own, file_decimal)
    if own.has_unit and _are_bare(found):
        return AmountNotation.model_validate({"decimal": decimal})
    if decimal == own.decimal:
        return own
    thousands = own.decimal if own.thousands == decimal else own.thousands
    return own.model_copy(update={"decimal": decimal, "thousands": thousands})


def _are_bare(found: Sequence[Amount]) -> bool:
    return not any(amount.prefix or amount.suffix for amount in found)


def _decimal_of(found: list[Amount], own: AmountNotation, file_decimal: str) -> str:
    fitting = [mark for mark in ".," if all(amount.fits(mark) for amount in found)]
    if len(fitting) == 1:
        return fitting[0]
    # What is left are cells such as 1.234. They have the file's mark, unless the training data wrote thousands so.
    writes_thousands_so = own.thousands == file_decimal and not own.decimals
    has_own_mark = any(own.decimal in amount.digits for amount in found)
    if writes_thousands_so or has_own_mark or not _are_bare(found):
        return own.decimal
    return file_decimal


def date_notation(texts: Sequence[str], own: DateNotation) -> DateNotation:
    """Return ISO's notation if most of a column's different cells have it, as real dates do. Else return `own`."""
    sample = texts[:SAMPLE_CELLS]
    iso_count = sum(re.match(r"\d{4}-\d\d-\d\d", text) is not None for text in sample)
    if own.pattern.startswith(ISO_DAY) or not own.has_day or iso_count <= len(sample) / 2:
        return own
    pattern = f"{ISO_DAY} %H:%M:%S" if own.has_time else ISO_DAY
    if own.utc_offset is not None:
        hours, minutes = divmod(abs(own.utc_offset), 60)
        pattern += f"{'-' if own.utc_offset < 0 else '+'}{hours:02}:{minutes:02}"
    return own.model_copy(update={"pattern": pattern})
