"""The formats of a reply. To add one, write its function and list it at the end.

Each is written in blocks, none of which holds the GIL for long.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from numpy.lib import format as npy_format
from numpy.typing import NDArray
from pyarrow import parquet

from hypnic import workbook
from hypnic.data.writers import rows as write
from hypnic.data.writers import text
from hypnic.errors import NotAcceptable, OverLimit
from hypnic.schemas.models import image_shape
from hypnic.service.http import negotiation
from hypnic.service.serving import pictures
from hypnic.service.serving.answer import Answer, SentFile, as_table
from hypnic.spec.transform import Transform

BLOCK_CELLS = 2**13  # about 0.2 ms of JSON
TABLE_BLOCK_CELLS = 2**18  # Arrow lets go of the GIL
MAX_WORKBOOK_CELLS = 2**20  # they are written one by one, in about five seconds
XLSX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Format(NamedTuple):
    media_type: str
    write: Callable[[Answer, Transform], Iterator[bytes]]
    inline_cells: int  # so many are written within a millisecond
    suits: Callable[[Transform], bool] = lambda _: True  # whether it can hold the answers of such a model
    holds_files: bool = False  # whether it returns what else a file that was sent had in it


def choose(accept: str, formats: Sequence[Format], transform: Transform) -> Format:
    """Return the format that an `Accept` header prefers, of those that suit the model."""
    by_media_type = {format.media_type: format for format in formats}
    for media_type in negotiation.acceptable(accept, tuple(by_media_type)):
        if by_media_type[media_type].suits(transform):
            return by_media_type[media_type]
    offered = ", ".join(format.media_type for format in formats if format.suits(transform))
    raise NotAcceptable(f"This call on this model answers as {offered}. `Accept` names none of them.")


def _blocks(values: NDArray[Any]) -> Iterator[slice]:
    block_rows = max(1, BLOCK_CELLS * len(values) // values.size)
    for start in range(0, len(values), block_rows):
        yield slice(start, start + block_rows)


def _to_json(values: NDArray[Any]) -> bytes:
    if values.dtype == object:
        return orjson.dumps(values.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)
    return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)


def _to_lists(values: NDArray[Any]) -> Any:
    """Return the values as lists, with a float32's few digits. `tolist` would turn 0.1 into 0.10000000149."""
    return orjson.loads(_to_json(values))


def _write_json_list(parts: Iterable[bytes]) -> Iterator[bytes]:
    for number, part in enumerate(parts):
        yield b"," if number else b"["
        yield part[1:-1]  # without its own brackets
    yield b"]"


def _with_labels(answer: Answer, block: slice) -> list[list[Any]]:
    rows: list[list[Any]] = _to_lists(answer.values[block])
    return rows if answer.labels is None else list(map(answer.with_label, rows, answer.labels[block]))


def _names(answer: Answer) -> Sequence[object] | None:
    if answer.column_names and answer.labels is not None:
        return answer.with_label(answer.column_names, answer.label_name)
    return answer.column_names


def _to_records(answer: Answer, block: slice) -> bytes:
    keys = _names(answer) or ()
    return orjson.dumps([dict(zip(keys, row, strict=True)) for row in _with_labels(answer, block)])


def _write_json(answer: Answer, _: Transform) -> Iterator[bytes]:
    yield b"{"
    if answer.labels is not None and not answer.as_records:
        yield b'"labels":'
        yield from _write_json_list(_to_json(answer.labels[block]) for block in _blocks(answer.labels))
        yield b","
    yield f'"{answer.field}":'.encode()
    if answer.as_records:
        yield from _write_json_list(_to_records(answer, block) for block in _blocks(answer.values))
    else:
        yield from _write_json_list(_to_json(answer.values[block]) for block in _blocks(answer.values))
    if answer.other_fields:
        yield b"," + orjson.dumps(answer.other_fields)[1:-1]
    yield b"}"


def _write_npy(answer: Answer, _: Transform) -> Iterator[bytes]:
    values = np.ascontiguousarray(answer.values)
    header = BytesIO()
    npy_format.write_array_header_1_0(header, npy_format.header_data_from_array_1_0(values))
    yield header.getvalue()
    for block in _blocks(values):
        yield values[block].tobytes()


def _write_text(separator: str, answer: Answer, transform: Transform) -> Iterator[bytes]:
    """Write CSV or TSV. Only the first part of a long call has a header, so that the parts can simply be joined."""
    if answer.file is not None:
        yield from _write_file_as_text(separator, answer, answer.file, transform)
        return
    header = None if answer.offset else _names(answer)
    values = answer.values.reshape(len(answer.values), -1)
    for block in _blocks(values):
        rows = values[block] if answer.labels is None else np.array(_with_labels(answer, block), object)
        yield write.csv(None if block.start else header, rows, separator=separator)


def _write_file_as_text(separator: str, answer: Answer, file: SentFile, transform: Transform) -> Iterator[bytes]:
    if separator == "," and (file.reading.separator == ";" or file.decimal == ","):
        separator = ";"  # as spreadsheets write CSV where a comma marks decimals
    table = as_table(answer, transform, typed=False)
    if not answer.offset and not workbook.has_mark(table.schema.field(0), workbook.UNNAMED):
        yield text.header(table.column_names, separator)
    block_rows = max(64, TABLE_BLOCK_CELLS // table.num_columns)  # Arrow has a cost for each column of each block
    for start in range(0, len(table), block_rows):
        yield text.lines(table[start : start + block_rows], separator, file.decimal)


def _write_parquet(answer: Answer, transform: Transform) -> Iterator[bytes]:
    file = pa.BufferOutputStream()
    parquet.write_table(as_table(answer, transform, typed=True), file)
    yield file.getvalue().to_pybytes()


def _write_xlsx(answer: Answer, transform: Transform) -> Iterator[bytes]:
    table = as_table(answer, transform, typed=True)
    workbook.check_size(len(table), table.num_columns)
    if len(table) * table.num_columns > MAX_WORKBOOK_CELLS:
        raise OverLimit(f"A reply in xlsx holds at most {MAX_WORKBOOK_CELLS:,} cells. Ask for Parquet or CSV.")
    file = BytesIO()
    workbook.write(table.schema, [table], file)
    yield file.getvalue()


def _write_png(answer: Answer, transform: Transform) -> Iterator[bytes]:
    yield pictures.png_grid(answer.values, transform, answer.across)


def _write_fasta(answer: Answer, _: Transform) -> Iterator[bytes]:
    """Write sequences under the names that they came with, or else under their numbers."""
    names: Sequence[object] = range(answer.offset + 1, answer.offset + 1 + len(answer.values))
    if answer.file is not None and not answer.file.original.positions:
        names = answer.file.original.table.column(0).to_pylist()
    for block in _blocks(answer.values):
        yield write.fasta(answer.values[block], names[block])


def _has_only_numbers(transform: Transform) -> bool:
    return not transform.has_text


def _has_images(transform: Transform) -> bool:
    return not transform.has_text and bool(image_shape(transform))


def _has_sequences(transform: Transform) -> bool:
    return transform.has_text and write.is_sequence(transform)


JSON = Format("application/json", _write_json, inline_cells=2**15)
NPY = Format("application/x-npy", _write_npy, inline_cells=2**19)
CSV = Format("text/csv", partial(_write_text, ","), inline_cells=2**10, holds_files=True)
TSV = Format("text/tab-separated-values", partial(_write_text, "\t"), inline_cells=2**10, holds_files=True)
PARQUET = Format("application/vnd.apache.parquet", _write_parquet, inline_cells=0, holds_files=True)
XLSX = Format(XLSX_MEDIA_TYPE, _write_xlsx, inline_cells=0, holds_files=True)
PNG = Format("image/png", _write_png, inline_cells=0, suits=_has_images)
FASTA = Format("text/x-fasta", _write_fasta, inline_cells=2**12, suits=_has_sequences, holds_files=True)

# The first is the default. Only rows in the model's own columns can be text or images.
NUMBER_FORMATS = (JSON, NPY, CSV, TSV, PARQUET, XLSX)
ROW_FORMATS = (JSON, NPY._replace(suits=_has_only_numbers), CSV, TSV, PARQUET, XLSX, PNG, FASTA)
