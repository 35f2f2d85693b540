"""Parquet files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from hypnic.data.limits import check_bytes, check_cells, check_columns
from hypnic.data.readers.source import Batch, ReadOptions, Source, numbered
from hypnic.data.table import BLOCK_CELLS
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

_NUMBER_TESTS = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal, types.is_null)
_DATE_TESTS = (types.is_date, types.is_timestamp, types.is_time)
_TEXT_TESTS = (types.is_string, types.is_large_string, types.is_string_view)


def is_parquet(head: bytes) -> bool:
    """Return whether a file starts as Parquet does. PAR1 is a gene too, and so may start a header of text."""
    return head.startswith(b"PAR1") and not head[4:5].decode("latin-1").strip().isprintable()


def read(file: IO[bytes], options: ReadOptions) -> Source:
    with _refusing_damage():
        metadata = parquet.read_metadata(file)
        check_columns(metadata.num_columns)
        check_cells(metadata.num_rows * metadata.num_columns, options.max_bytes)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), options.max_bytes)
        schema = metadata.schema.to_arrow_schema()
        names = tuple(schema.names)
        index_names = (schema.pandas_metadata or {}).get("index_columns", [])

    text_names = []
    unusable = {}
    for column, data_type in enumerate(schema.types):
        if types.is_dictionary(data_type):
            data_type = data_type.value_type
        if any(test(data_type) for test in _TEXT_TESTS):
            text_names.append(names[column])
        elif not any(test(data_type) for test in _NUMBER_TESTS + _DATE_TESTS):
            unusable[column] = f"It holds {data_type!s:.60}, not numbers, dates or text."

    def blocks(wanted_names: list[str]) -> Iterator[list[pa.Array]]:
        rows = max(64, BLOCK_CELLS // len(wanted_names))
        with _refusing_damage():
            # Text stays in dictionaries, in which a long word that every row has is held once.
            reader = parquet.ParquetFile(
                file, metadata=metadata, read_dictionary=text_names, buffer_size=2**16, pre_buffer=False
            )
            for batch in reader.iter_batches(rows, columns=wanted_names, use_threads=False):
                batch.validate(full=True)
                yield [_dates_as_text(batch[name]) for name in wanted_names]

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        return numbered(blocks([names[column] for column in wanted]))

    index = [column for column, name in enumerate(names) if name in index_names]
    return Source(Reading(format="parquet"), (len(names),), len(names), batches, names, index=index, unusable=unusable)


def _dates_as_text(array: pa.Array) -> pa.Array:
    """Return dates as ISO text, with no needless zeros, so that they are read as any other format's are."""
    if not any(test(array.type) for test in _DATE_TESTS):
        return array
    return pc.replace_substring_regex(array.cast(pa.string()), r" 00:00:00(?:\.0+)?$|\.0+(\D|$)", r"\1")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, AttributeError) as error:
        raise InvalidData(f"The Parquet file is truncated or damaged: {error!s:.200}") from None
