"""Joining the replies to a call's parts into one file, with one part in memory at a time."""

import json
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from hypnic.client.formats import Format

FIELDS_BY_ROW = ("labels", "rows", "probabilities", "free_energy")  # of a reply in JSON


def format_of_parts(format: Format) -> Format:
    """Return the format to ask the server for. Workbooks cannot be joined, so the client writes those itself."""
    return "parquet" if format == "xlsx" else format


def join(format: Format, parts: Iterator[bytes], output: IO[bytes]) -> None:
    if format not in _JOINERS:  # text, in which only the first part has a header
        output.writelines(parts)
        return
    first_two = list(islice(parts, 2))
    if len(first_two) == 1 and format == format_of_parts(format):
        output.write(first_two[0])
        return
    # These formats begin with what only all the parts can tell: the count of rows, or a type that holds every cell.
    with TemporaryFile() as file:
        _JOINERS[format](_Spool(file, chain(first_two, parts)), output)


class _Spool:
    """Parts that can be gone through more than once. The first time they are also written to a file."""

    def __init__(self, file: IO[bytes], parts: Iterator[bytes]) -> None:
        self._file = file
        self._new_parts = parts
        self._sizes: list[int] = []

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        for size in self._sizes:
            yield self._file.read(size)
        for part in self._new_parts:
            self._sizes.append(self._file.write(part))
            yield part


def _join_npy(parts: _Spool, output: IO[bytes]) -> None:
    rows = 0
    dtypes = set()
    for part in parts:
        array = np.load(BytesIO(part))
        rows += len(array)
        dtypes.add(array.dtype)
    dtype = np.result_type(*dtypes)
    header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": (rows, *array.shape[1:])}
    npy.write_array_header_1_0(output, header)
    for part in parts:
        output.write(np.load(BytesIO(part)).astype(dtype, copy=False).data)


def _join_json(parts: _Spool, output: IO[bytes]) -> None:
    unknown_cells = 0
    for part in parts:
        fields = json.loads(part)
        unknown_cells += fields.get("unknown_cells", 0)
    if unknown_cells:
        fields["unknown_cells"] = unknown_cells

    for number, (name, value) in enumerate(fields.items()):
        output.write(b"," if number else b"{")
        output.write(_to_json(name) + b":")
        if name in FIELDS_BY_ROW:
            _write_lists_as_one((json.loads(part)[name] for part in parts), output)
        else:
            output.write(_to_json(value))
    output.write(b"}")


def _write_lists_as_one(lists: Iterable[list[Any]], output: IO[bytes]) -> None:
    for number, items in enumerate(lists):
        output.write(b"," if number else b"[")
        output.write(_to_json(items)[1:-1])  # without its own brackets
    output.write(b"]")


def _to_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def _join_parquet(parts: _Spool, output: IO[bytes]) -> None:
    from pyarrow import parquet

    schema = common_schema(parts)
    with parquet.ParquetWriter(output, schema) as writer:
        for part in parts:
            writer.write_table(read_parquet(part).cast(schema))


def _join_xlsx(parts: _Spool, output: IO[bytes]) -> None:
    from pyarrow import parquet

    from hypnic import workbook

    rows = 0
    for part in parts:
        metadata = parquet.read_metadata(BytesIO(part))
        rows += metadata.num_rows
        workbook.check_size(rows, metadata.num_columns)
    workbook.write(common_schema(parts), map(read_parquet, parts), output)


def read_parquet(content: bytes) -> Any:
    """Return an Arrow table. `parquet.read_table` would first load all of Arrow's data set machinery."""
    import pyarrow
    from pyarrow import parquet

    return parquet.ParquetFile(pyarrow.BufferReader(content)).read(use_threads=False)


def common_schema(parts: Iterable[bytes]) -> Any:
    """Return a schema that holds every part. A column is wider in a part where what was filled in did not fit it."""
    import pyarrow
    from pyarrow import parquet

    schema = None
    for part in parts:
        other = parquet.read_schema(BytesIO(part))
        if schema is None:
            schema = other
        elif not schema.equals(other):
            schema = pyarrow.schema(map(_common_field, schema, other))
    return schema


def _common_field(first: Any, second: Any) -> Any:
    import pyarrow

    try:
        schemas = [pyarrow.schema([first]), pyarrow.schema([second])]
        return pyarrow.unify_schemas(schemas, promote_options="permissive").field(0)
    except pyarrow.ArrowTypeError:
        return first.with_type(pyarrow.string())


_JOINERS = {"npy": _join_npy, "json": _join_json, "parquet": _join_parquet, "xlsx": _join_xlsx}
