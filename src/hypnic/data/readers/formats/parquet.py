"""Parquet."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
from pyarrow import parquet, types

from hypnic.data.limits import check_bytes, check_cells, check_columns
from hypnic.data.readers.source import Batch, Source, Wishes
from hypnic.data.table import BLOCK_CELLS
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

MAGIC = b"PAR1"
_NUMBERS = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal, types.is_null)
_TEXT = (types.is_string, types.is_large_string, types.is_string_view)


def read(file: IO[bytes], wishes: Wishes) -> Source:
    with _explained():
        about = parquet.read_metadata(file)
        check_columns(about.num_columns)
        check_cells(about.num_rows * about.num_columns, wishes.max_bytes)
        check_bytes(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)), wishes.max_bytes)
        schema = about.schema.to_arrow_schema()
        names, index = tuple(schema.names), (schema.pandas_metadata or {}).get("index_columns", [])
    held = [each.value_type if types.is_dictionary(each) else each for each in schema.types]
    texts = [name for name, each in zip(names, held, strict=True) if any(test(each) for test in _TEXT)]
    unusable = {
        column: f"It holds {each!s:.60}, not numbers or text."
        for column, each in enumerate(held)
        if not any(test(each) for test in _NUMBERS + _TEXT)
    }
    index = [column for column, name in enumerate(names) if name in index]

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        end, columns = 1, [names[column] for column in wanted]
        with _explained():
            # Text stays in dictionaries, in which a long word that every row has is held once.
            reader = parquet.ParquetFile(
                file, metadata=about, read_dictionary=texts, buffer_size=2**16, pre_buffer=False
            )
            for batch in reader.iter_batches(max(64, BLOCK_CELLS // len(wanted)), columns=columns, use_threads=False):
                batch.validate(full=True)
                yield Batch([batch[name] for name in columns], range(end, end := end + len(batch)))

    return Source(Reading(format="parquet"), (len(names),), len(names), batches, names, index=index, unusable=unusable)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, AttributeError) as error:
        raise InvalidData(f"The Parquet file is truncated or damaged: {error!s:.200}") from None
