"""The forms that an answer can take. Each is written in blocks, none of which holds the GIL for long."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from hypnic.data.writers import rows as write
from hypnic.errors import NotAcceptable
from hypnic.schemas.models import image_shape
from hypnic.service.serving import pictures
from hypnic.spec.transform import Transform

JSON, NPY, CSV, PNG, FASTA = "application/json", "application/x-npy", "text/csv", "image/png", "text/x-fasta"
OF_NUMBERS, OF_ROWS = (JSON, NPY, CSV), (JSON, NPY, CSV, PNG, FASTA)

BLOCK_CELLS = 2**13  # about 0.2 ms of JSON


class Answer(NamedTuple):
    field: str  # JSON's name for the values
    values: NDArray[Any]  # [rows] or [rows, columns]
    names: Sequence[object] | None  # of the columns, for CSV and records
    more: Mapping[str, Any] = {}  # JSON's other fields
    records: bool = False
    labels: NDArray[Any] | None = None  # one for each row, before its values
    across: int | None = None  # images on a line of a picture


def possible(forms: Sequence[str], transform: Transform) -> tuple[str, ...]:
    """Those of a call's forms that suit this model. Only the model's own rows can be text or images."""
    if forms != OF_ROWS:
        return OF_NUMBERS
    if transform.has_text:
        return (JSON, CSV, FASTA) if write.is_sequence(transform) else (JSON, CSV)
    return (*OF_NUMBERS, PNG) if image_shape(transform) else OF_NUMBERS


@lru_cache(256)
def choose(accept: str, forms: tuple[str, ...]) -> str:
    """By RFC 9110: the most specific range that matches a form gives its weight. A form that is named wins a tie."""
    weights = {}
    for entry in (accept or "*/*").lower().split(","):
        weight = 1.0
        with suppress(ValueError):
            weight = float(given[1]) if (given := re.search(r";\s*q=([\d.]+)", entry)) else weight
        weights[entry.partition(";")[0].strip()] = weight

    def rank(form: str) -> tuple[float, int, int]:
        ranges = enumerate([form, form.partition("/")[0] + "/*", "*/*"])
        ranks = ((weights[each], -vague, -list(weights).index(each)) for vague, each in ranges if each in weights)
        return next(ranks, (0, 0, 0))

    if not rank(best := max(forms, key=rank))[0]:
        raise NotAcceptable(f"This call on this model answers as {', '.join(forms)}. `Accept` names none of them.")
    return best


def _blocks(values: NDArray[Any]) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS * len(values) // values.size)
    return (slice(start, start + step) for start in range(0, len(values), step))


def _dumps(values: NDArray[Any]) -> bytes:
    return orjson.dumps(
        values.tolist() if values.dtype == object else np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY
    )


def _json_list(values: NDArray[Any], keys: Sequence[object] | None = None) -> Iterator[bytes]:
    for block in _blocks(values):
        text = _dumps(values[block])
        if keys:  # by way of the text, which has a float32's few digits
            text = orjson.dumps([dict(zip(keys, row, strict=True)) for row in orjson.loads(text)])
        yield (b"," if block.start else b"[") + text[1:-1]
    yield b"]"


def _json(answer: Answer, _: Transform) -> Iterator[bytes]:
    yield b"{"
    if answer.labels is not None:
        yield b'"labels":'
        yield from _json_list(answer.labels)
        yield b","
    yield f'"{answer.field}":'.encode()
    yield from _json_list(answer.values, answer.names if answer.records else None)
    yield b"," + orjson.dumps(answer.more)[1:] if answer.more else b"}"


def _npy(answer: Answer, _: Transform) -> Iterator[bytes]:
    values = np.ascontiguousarray(answer.values)
    npy_format.write_array_header_1_0(header := BytesIO(), npy_format.header_data_from_array_1_0(values))
    yield header.getvalue()
    yield from (values[block].tobytes() for block in _blocks(values))


def _csv(answer: Answer, _: Transform) -> Iterator[bytes]:
    values, names = answer.values.reshape(len(answer.values), -1), answer.names
    for block in _blocks(values):
        rows = values[block]
        if answer.labels is not None:
            rows = np.column_stack([answer.labels[block], np.array(orjson.loads(_dumps(rows)), object)])
            names = names and ["label", *names]
        yield write.csv(names, rows)
        names = None


def _png(answer: Answer, transform: Transform) -> Iterator[bytes]:
    yield pictures.grid(answer.values, transform, answer.across)


def _fasta(answer: Answer, _: Transform) -> Iterator[bytes]:
    return (write.fasta(answer.values[block], start=block.start) for block in _blocks(answer.values))


WRITERS: dict[str, Callable[[Answer, Transform], Iterator[bytes]]] = {
    JSON: _json,
    NPY: _npy,
    CSV: _csv,
    PNG: _png,
    FASTA: _fasta,
}
SMALL_CELLS = {JSON: 2**15, NPY: 2**19, CSV: 2**10, PNG: 0, FASTA: 2**12}  # written within a millisecond
