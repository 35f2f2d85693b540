"""Reading a file that is sent to a model, as rows in the order of the model's columns."""

import gzip
import io
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.columns.cells import missing_letters
from hypnic.data.columns.kinds.listed import words_at
from hypnic.data.limits import check_cells
from hypnic.data.notation.amounts import read_amounts
from hypnic.data.notation.sent import amount_notation
from hypnic.data.readers.formats import arrays
from hypnic.data.readers.formats.detect import open_source
from hypnic.data.readers.originals import Original, decimal_mark, read_original
from hypnic.data.readers.parsing.parser import CellParser
from hypnic.data.readers.selection.roles import assign_roles
from hypnic.data.readers.source import ReadOptions, Source
from hypnic.data.spelling import is_number, listed, name_in_model, plain, shown
from hypnic.errors import InvalidData, Mismatch
from hypnic.schemas.datasets import Reading, ReadingOptions
from hypnic.spec.columns import Amount
from hypnic.spec.notation import AmountNotation, DateNotation
from hypnic.spec.transform import Transform

MAX_BYTES_PER_CELL = 32  # more than a number takes in any format


class RequestFile(NamedTuple):
    rows: NDArray[Any]  # as `to_units` takes them
    reading: Reading | None = None  # none for a plain array
    original: Original | None = None


def read_file(
    transform: Transform, content: bytes, *, max_cells: int, keep_original: bool = False, **options: Any
) -> RequestFile:
    """Find the model's columns in a file. Those that it does not have, such as ids, are only in the original.

    `options` are those of an upload that say how a file is written, such as `header` and `encoding`.
    """
    max_bytes = max(len(content), MAX_BYTES_PER_CELL * max_cells)
    rows = _view_npy(transform, content, max_cells, max_bytes)
    if rows is not None:
        return RequestFile(rows)

    read_options = ReadOptions(**options, max_bytes=max_bytes, for_model=True)
    read_options.missing = transform.missing_as
    read_options.model_names = transform.column_names or ()
    source = open_source(io.BytesIO(content), read_options)
    columns = _match_columns(transform, source)
    rows = _read_rows(transform, source, columns, max_cells)
    if not keep_original:
        return RequestFile(rows, source.reading)
    unzipped = io.BytesIO(gzip.decompress(content) if source.reading.gzipped else content)
    return RequestFile(rows, source.reading, read_original(source, unzipped, columns, len(rows)))


def _read_rows(transform: Transform, source: Source, columns: list[int], max_cells: int) -> NDArray[Any]:
    text_columns = []
    if not source.typed:
        text_columns = [column for column, spec in zip(columns, transform.each_kind(), strict=True) if spec.is_text]
    parser = CellParser(source, transform.missing_as, text_columns, for_model=True)
    values = _read_values(parser, columns, max_cells)

    _refuse_other_percentages(transform, parser, columns)
    if source.alphabet:
        missing = missing_letters(transform)
        return words_at(values, [None if letter in missing else letter for letter in source.alphabet])
    if parser.vocabularies:
        return _with_words(transform, parser, columns, values)
    if len(columns) == source.width and not source.names:
        return values.reshape(-1, *source.row_shape)  # so that an image of another shape is noticed
    return values


def _view_npy(transform: Transform, content: bytes, max_cells: int, max_bytes: int) -> NDArray[Any] | None:
    """Return the rows without copying them, if the file is a numeric npy array with just the model's columns."""
    if not content.startswith(arrays.NPY_MAGIC):
        return None
    header = arrays.npy_header(io.BytesIO(content))
    if header.dtype.kind not in "biuf":
        return None
    arrays.check_header(header, len(content), max_bytes)
    rows = np.ndarray(header.shape, header.dtype, content, header.offset, order=header.order)
    check_cells(rows.size, max_cells)
    if rows.size == len(rows) * transform.columns:
        return rows if rows.ndim > 1 else rows[:, None]
    if rows.shape == (transform.columns,):
        raise Mismatch(f"The array has one axis, so it is one column. Save one row as [1, {transform.columns}].")
    return None


def _read_values(parser: CellParser, columns: list[int], max_cells: int) -> NDArray[Any]:
    parts = []
    cells = 0
    for block in parser.blocks(columns):
        cells += block.values.size
        check_cells(cells, max_cells)
        parts.append(block.values)
    if not parts:
        raise InvalidData("The file has no rows. Send at least one.")
    return np.concatenate(parts)


def _with_words(transform: Transform, parser: CellParser, columns: list[int], values: NDArray[Any]) -> NDArray[Any]:
    """Return the values as objects, with words in place of their codes."""
    rows = values.astype(object)
    for position, (column, spec) in enumerate(zip(columns, transform.each_kind(), strict=True)):
        vocabulary = parser.vocabularies.get(column)
        if vocabulary is None:
            continue
        if vocabulary.too_many:
            name = transform.name_of(position)
            raise Mismatch(f"The file has more different values in {name} than a model can know.")
        words = vocabulary.values
        if isinstance(spec, Amount):
            words = _read_other_notation(words, spec.notation, decimal_mark(parser.source.reading))
        rows[:, position] = words_at(values[:, position], words)
    return rows


def _read_other_notation(words: list[Any], own: AmountNotation, file_decimal: str) -> list[Any]:
    """Return amounts as numbers if their decimal mark is not the model's, which would take 1.234 for thousands."""
    texts = list(map(str, words))
    notation = amount_notation(texts, own, file_decimal)
    if notation.decimal == own.decimal:
        return words
    numbers = read_amounts(pa.array(texts, pa.string()), notation).tolist()
    return [word if np.isnan(number) else number for word, number in zip(words, numbers, strict=True)]


def _refuse_other_percentages(transform: Transform, parser: CellParser, columns: list[int]) -> None:
    """Refuse a column that may be out by a factor of 100. A workbook holds as 0.075 what its CSV has as 7.5%."""
    for position, (column, spec) in enumerate(zip(columns, transform.each_kind(), strict=True)):
        if column in parser.quantities and _is_percentage(parser.quantities[column].notation):
            raise Mismatch(
                f"The file has percentages in {transform.name_of(position)}, and the training data had bare numbers. "
                "Write them as it did: a workbook holds 7.5% as 0.075."
            )
        if parser.source.reading.format == "xlsx" and isinstance(spec, Amount) and _is_percentage(spec.notation):
            bare = [word for word in parser.vocabularies[column].values if is_number(word) and float(word)]
            if bare:
                raise Mismatch(
                    f"The workbook has {bare[0]} in {transform.name_of(position)}, which may be a fraction or a "
                    "percentage. The training data had a % sign: save the sheet as CSV, with that sign."
                )


def _is_percentage(notation: AmountNotation | DateNotation) -> bool:
    return isinstance(notation, AmountNotation) and "%" in notation.suffix


def _match_columns(transform: Transform, source: Source) -> list[int]:
    """Return where each of the model's columns is in the file."""
    usable = [column for column in range(source.width) if column not in source.unusable]
    if source.names and transform.column_names:
        return _match_names(transform.column_names, source.names, usable)
    if len(usable) != transform.columns:
        others = set(transform.other_columns)
        if source.names:
            usable = assign_roles(source, ReadingOptions(), has_labels=False).data
        elif source.width == transform.columns + len(others):  # laid out as the training file was
            usable = [column for column in usable if column not in others]
    if len(usable) != transform.columns:
        raise Mismatch(f"The file has {source.width} columns, and the model takes {transform.columns}.")
    return usable


def _match_names(model_names: list[str], file_names: tuple[str, ...], usable: list[int]) -> list[int]:
    model_names = list(map(plain, model_names))  # as the reader gives the file's
    names = {column: name_in_model(file_names[column], column) for column in usable}
    positions: dict[str, int] = {}
    for spelling in (str.casefold, plain, str):  # the later spellings are the closer ones, and win
        positions |= {spelling(name): column for column, name in names.items()}
    columns = [positions.get(name, positions.get(name.casefold(), -1)) for name in model_names]
    if -1 in columns or len(set(columns)) < len(columns):
        absent = next(name for name in model_names if name not in names.values())
        raise Mismatch(f"The model has a column {shown(absent)}, and the file has {listed(file_names)}.")
    return columns
