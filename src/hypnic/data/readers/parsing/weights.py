"""Reading how much each row counts."""

import numpy as np
from numpy.typing import NDArray

from hypnic.data.readers.parsing.parser import Block, CellParser
from hypnic.data.readers.selection.roles import columns_besides_index
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool
from hypnic.errors import InvalidData
from hypnic.spec.column_base import LARGEST, SMALLEST


def read_weights(source: Source) -> Spool:
    """Read weights from a file or an array of their own."""
    columns = columns_besides_index(source)
    if len(columns) != 1:
        raise InvalidData(f"The weights have {len(columns):,} columns. Give one number a row.")
    parser = CellParser(source, missing=(), text_columns=())
    return Spool.of(check_weights(parser, block, columns[0]) for block in parser.blocks([], columns))


def check_weights(parser: CellParser, block: Block, column: int) -> NDArray[np.float32]:
    """Return one of a block's separate columns as weights, or refuse it."""
    weights = block.separate[column].astype(np.float64)
    is_valid = (weights > SMALLEST) & (weights < LARGEST / 2) & (column not in parser.vocabularies)
    if not is_valid.all():
        place = parser.source.place(block.lines[int(is_valid.argmin())], column)
        raise InvalidData(
            f"{place} is no weight. Give every row a finite number above 0, and remove the rows that should not count."
        )
    return weights.astype(np.float32)
