"""A file that is sent to a model, with its cells as they came, so that the reply can be that file."""

import re
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from hypnic.data.readers.source import Source
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import Reading
from hypnic.workbook import UNNAMED, UNTYPED

MAX_BYTES = 2**28  # of the cells in memory. A packed file may hold many times its own size
TABLE_FORMATS = ("csv", "xlsx", "parquet")


class Original(NamedTuple):
    table: pa.Table
    positions: list[int]  # of the model's columns in the table; empty if it has only the names of sequences


def read_original(source: Source, file: IO[bytes], positions: list[int], rows: int) -> Original | None:
    """Return all of a table's columns, or an alignment's names. An array has nothing but the model's columns."""
    if source.reading.format == "parquet":
        return Original(_read_parquet(file), positions)
    if source.reading.format in TABLE_FORMATS:
        return Original(_read_text(source), positions)
    if source.alphabet:
        file.seek(0)
        text = file.read().decode("utf-8-sig", "replace")
        names = [name.strip() for name in re.findall(r"(?:^|[\r\n])[ \t]*>([^\r\n]*)", text)]
        if len(names) == rows:
            return Original(pa.table({"name": names}), [])
    return None


def decimal_mark(reading: Reading) -> str:
    """Return the file's decimal mark or, if none of its numbers has one, the mark that goes with its separator."""
    return reading.decimal or ("," if reading.separator == ";" else ".")


def _read_text(source: Source) -> pa.Table:
    columns = list(range(source.width))
    batches = [batch.cells for batch in source.batches(columns, set(columns))]
    marks = {UNTYPED: decimal_mark(source.reading).encode()}
    if not source.names:
        marks[UNNAMED] = b""
    fields = [pa.field(name, pa.string(), metadata=marks) for name in source.names or map(str, columns)]
    arrays = [pa.concat_arrays(chunks) for chunks in zip(*batches, strict=True)]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _read_parquet(file: IO[bytes]) -> pa.Table:
    """Return the table with its own types. Its size is checked first, while each long value is still held once."""
    try:
        metadata = parquet.read_metadata(file)
        leaves = range(metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        _check_size(8 * sum(group.column(leaf).num_values for group in groups for leaf in leaves))

        text = [leaf for leaf in leaves if metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"]
        packed = parquet.ParquetFile(file, metadata=metadata, read_dictionary=text)
        size = 0
        for group in range(metadata.num_row_groups):
            for column in packed.read_row_group(group, use_threads=False).columns:
                size += sum(map(_unpacked_size, column.chunks))
            _check_size(size)

        table = parquet.ParquetFile(file, metadata=metadata).read(use_threads=False)
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InvalidData(f"The Parquet file is truncated or damaged: {error!s:.200}") from None
    return table


def _unpacked_size(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        lengths = pc.binary_length(array.dictionary) if _is_text(array.dictionary.type) else None
        return int(np.nansum(lengths.take(array.indices).to_numpy(zero_copy_only=False))) if lengths else 0
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _unpacked_size(array.values)
    return int(array.nbytes)


def _is_text(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise OverLimit(f"Unpacked, the file's cells take more than the limit of {MAX_BYTES:,} bytes. Send fewer rows.")
