"""The formats of a reply. To add one, write its function and list it at the end.

Each is written in blocks, none of which holds the GIL for long.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from hypnic.data.writers import rows as write
from hypnic.errors import NotAcceptable
from hypnic.schemas.models import image_shape
from hypnic.service.http import negotiation
from hypnic.service.serving import pictures
from hypnic.spec.transform import Transform

BLOCK_CELLS = 2**13  # about 0.2 ms of JSON


class Answer(NamedTuple):
    """What a call returns, before it is put in any format."""

    field: str  # the values' name in JSON
    values: NDArray[Any]  # [rows] or [rows, columns]
    column_names: Sequence[object] | None = None
    other_fields: Mapping[str, Any] = {}  # of the JSON
    as_records: bool = False  # whether JSON's rows are keyed by column name
    labels: NDArray[Any] | None = None  # one for each row, written before its values
    across: int | None = None  # the images on each line of a picture


class Format(NamedTuple):
    media_type: str
    write: Callable[[Answer, Transform], Iterator[bytes]]
    inline_cells: int  # so many are written within a millisecond
    suits: Callable[[Transform], bool] = lambda _: True  # whether it can hold the answers of such a model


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


def _write_json_list(values: NDArray[Any], keys: Sequence[object] | None = None) -> Iterator[bytes]:
    for block in _blocks(values):
        if keys:
            text = orjson.dumps([dict(zip(keys, row, strict=True)) for row in _to_lists(values[block])])
        else:
            text = _to_json(values[block])
        yield b"," if block.start else b"["
        yield text[1:-1]  # without its own brackets
    yield b"]"


def _write_json(answer: Answer, _: Transform) -> Iterator[bytes]:
    yield b"{"
    if answer.labels is not None:
        yield b'"labels":'
        yield from _write_json_list(answer.labels)
        yield b","
    yield f'"{answer.field}":'.encode()
    yield from _write_json_list(answer.values, answer.column_names if answer.as_records else None)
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


def _write_csv(answer: Answer, _: Transform) -> Iterator[bytes]:
    values = answer.values.reshape(len(answer.values), -1)
    header = answer.column_names
    if header and answer.labels is not None:
        header = ["label", *header]
    for block in _blocks(values):
        rows = values[block]
        if answer.labels is not None:
            rows = np.column_stack([answer.labels[block], np.array(_to_lists(rows), object)])
        yield write.csv(None if block.start else header, rows)


def _write_png(answer: Answer, transform: Transform) -> Iterator[bytes]:
    yield pictures.png_grid(answer.values, transform, answer.across)


def _write_fasta(answer: Answer, _: Transform) -> Iterator[bytes]:
    for block in _blocks(answer.values):
        yield write.fasta(answer.values[block], start=block.start)


def _has_only_numbers(transform: Transform) -> bool:
    return not transform.has_text


def _has_images(transform: Transform) -> bool:
    return not transform.has_text and bool(image_shape(transform))


def _has_sequences(transform: Transform) -> bool:
    return transform.has_text and write.is_sequence(transform)


JSON = Format("application/json", _write_json, inline_cells=2**15)
NPY = Format("application/x-npy", _write_npy, inline_cells=2**19)
CSV = Format("text/csv", _write_csv, inline_cells=2**10)
PNG = Format("image/png", _write_png, inline_cells=0, suits=_has_images)
FASTA = Format("text/x-fasta", _write_fasta, inline_cells=2**12, suits=_has_sequences)

# The first is the default. Only rows in the model's own columns can be text or images.
NUMBER_FORMATS = (JSON, NPY, CSV)
ROW_FORMATS = (JSON, NPY._replace(suits=_has_only_numbers), CSV, PNG, FASTA)
