"""A file sent to a model, as rows in the order of its columns."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.cells import missing_letters
from hypnic.data.columns.kinds.listed import words_at
from hypnic.data.limits import check_cells
from hypnic.data.readers.formats import arrays
from hypnic.data.readers.formats.detect import open_source
from hypnic.data.readers.parsing.parser import Gatherer
from hypnic.data.readers.selection import roles
from hypnic.data.readers.source import Source, Wishes
from hypnic.data.spelling import listed, name_in_model, shown, unescaped
from hypnic.errors import InvalidData, Mismatch
from hypnic.schemas.datasets import ReadingOptions
from hypnic.spec.transform import Transform

BYTES_A_CELL = 32  # more than a number takes in any format


def read_rows(transform: Transform, content: bytes, *, max_cells: int, **options: Any) -> NDArray[Any]:
    """An array that `to_units` takes. Columns that the model does not have, such as ids, are passed over.

    `options` are those of an upload that say how a file is written, such as `header` and `encoding`.
    """
    max_bytes = max(len(content), BYTES_A_CELL * max_cells)
    if content.startswith(arrays.NPY) and (found := arrays.npy_header(io.BytesIO(content))).dtype.kind in "biuf":
        arrays.check(found, len(content), max_bytes)
        rows = np.ndarray(found.shape, found.dtype, content, found.offset, order=found.order)
        check_cells(rows.size, max_cells)
        if rows.size == len(rows) * transform.columns:
            return rows if rows.ndim > 1 else rows[:, None]
        if rows.shape == (transform.columns,):
            raise Mismatch(f"The array has one axis, so it is one column. Save one row as [1, {transform.columns}].")
    wishes = Wishes(ReadingOptions(missing=transform.missing_as, **options), max_bytes, transform.column_names or ())
    source = open_source(io.BytesIO(content), wishes)
    columns, kinds = _matched(transform, source), transform.each_kind()
    as_text = [] if source.typed else [column for column, run in zip(columns, kinds, strict=True) if run.is_text]
    gatherer, parts, cells = Gatherer(source, transform.missing_as, as_text, for_a_model=True), [], 0
    for block in gatherer.blocks(columns):
        check_cells(cells := cells + block.values.size, max_cells)
        parts.append(block.values)
    if not parts:
        raise InvalidData("The file has no rows. Send at least one.")
    values = np.concatenate(parts)
    if source.alphabet:
        gaps = missing_letters(transform)
        return words_at(values, [None if letter in gaps else letter for letter in source.alphabet])
    if not gatherer.words:
        return values.reshape(-1, *source.row_shape) if len(columns) == source.width and not source.names else values
    rows = values.astype(object)
    for at, column in enumerate(columns):
        if (words := gatherer.words.get(column)) is not None:
            if words.too_many:
                raise Mismatch(f"The file has more different values in {transform.name_of(at)} than a model can know.")
            rows[:, at] = words_at(values[:, at], words.values)
    return rows


def _matched(transform: Transform, source: Source) -> list[int]:
    """Where each of the model's columns is in the file."""
    usable = [column for column in range(source.width) if column not in source.unusable]
    if source.names and transform.column_names:
        names = {column: name_in_model(source.names[column], column) for column in usable}
        # The later spellings are the closer ones, and win.
        positions = {spelling(name): at for spelling in (str.casefold, unescaped, str) for at, name in names.items()}
        found = [positions.get(name, positions.get(name.casefold(), -1)) for name in transform.column_names]
        if -1 in found or len(set(found)) < len(found):
            absent = next(name for name in transform.column_names if name not in names.values())
            raise Mismatch(f"The model has a column {shown(absent)}, and the file has {listed(source.names)}.")
        return found
    if len(usable) != transform.columns:
        if source.names:
            usable = roles.assign(source, ReadingOptions(), has_labels=False).data
        elif source.width == transform.columns + len(others := set(transform.other_columns)):
            usable = [column for column in usable if column not in others]  # laid out as the training file was
    if len(usable) != transform.columns:
        raise Mismatch(f"The file has {source.width} columns, and the model takes {transform.columns}.")
    return usable
