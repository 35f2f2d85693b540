"""Reading each row's label, as a position in a sorted list of classes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.limits import MAX_CLASSES, MAX_WORD_LENGTH
from hypnic.data.readers.formats.text.dialect import is_word
from hypnic.data.readers.parsing.parser import Block, CellParser
from hypnic.data.readers.parsing.vocabulary import Vocabulary
from hypnic.data.readers.selection.roles import columns_besides_index
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool
from hypnic.data.spelling import LABEL_NAMES, listed, numbers_if_lossless
from hypnic.data.table import Label, blocks
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import ReadingOptions
from hypnic.spec.column_base import is_storable


class Labels(NamedTuple):
    codes: Spool  # [rows], positions in `classes`, and −1 for a row with no label
    classes: tuple[Label, ...]


def read_labels(source: Source, options: ReadingOptions, rows: int | None) -> Labels:
    """Read labels from a file or an array of their own: one value a row, or a one-hot matrix.

    `rows` is how many the data has, or None if that is in doubt.
    """
    columns = columns_besides_index(source)
    if len(columns) > 1:
        return _read_one_hot(source, columns)
    parser = CellParser(source, options.missing, columns, options=options)
    codes = Spool.of(check_label_codes(parser, block, columns[0]) for block in parser.blocks([], columns))
    vocabulary = parser.vocabularies[columns[0]]
    values = vocabulary.values

    # Above text labels, a header shows only as one line too many, whose text does not recur as theirs does.
    has_extra_line = not source.typed and not source.names and codes.shape[0] - 1 == rows
    labels_recur = len(values) < codes.shape[0]
    if has_extra_line and labels_recur and codes[:1] == 0 and is_word(values[0]) and vocabulary.counts[0] == 1:
        without_header = (np.maximum(block[block != 0] - 1, -1) for block in blocks(codes))
        return sort_labels(without_header, values[1:], from_text=True)
    return sort_labels(blocks(codes), values, from_text=not source.typed)


def check_label_codes(parser: CellParser, block: Block, column: int) -> NDArray[np.int16]:
    """Return one of a block's separate columns as codes of labels, or refuse it."""
    if has_too_many_classes(parser.vocabularies[column]):
        raise _too_many_classes()
    return np.asarray(np.nan_to_num(block.separate[column], nan=-1), np.int16)


def has_too_many_classes(vocabulary: Vocabulary) -> bool:
    return vocabulary.too_many or len(vocabulary) > MAX_CLASSES + 1  # one is to spare, for a header


def sort_labels(codes: Iterable[NDArray[Any]], values: Sequence[Any], *, from_text: bool) -> Labels:
    """Sort the classes, given blocks of positions in `values`. Values `from_text` may turn out to be numbers."""
    if not values:
        raise InvalidData("Every label is missing. Give some rows a label, or send the rows without labels.")
    if len(values) > MAX_CLASSES:
        raise _too_many_classes()
    classes: Sequence[Any] = numbers_if_lossless(values) if from_text else values
    if not all(map(is_storable, classes)):
        raise InvalidData("A label is infinite, or a number past 64 bits. Give such labels as text.")
    order = sorted(range(len(classes)), key=classes.__getitem__)
    ranks = np.append(np.argsort(order), -1).astype(np.int32)  # the last entry keeps −1 as it is
    return Labels(Spool.of(ranks[block] for block in codes), tuple(sorted(classes)))


def _read_one_hot(source: Source, columns: list[int]) -> Labels:
    names = [source.names[column] for column in columns] if source.names else None
    if names and any(name.lower() in LABEL_NAMES for name in names):
        raise InvalidData(f"It has the columns {listed(names)}. Keep the labels alone, in the order of the rows.")
    parser = CellParser(source, missing=(), text_columns=())
    hot_columns = Spool()
    is_used = np.zeros(len(columns), np.bool_)
    for matrix, _, lines in parser.blocks(columns):
        is_one_hot = (np.count_nonzero(matrix, axis=1) == 1) & (matrix == 1).any(axis=1) & (not parser.vocabularies)
        if not is_one_hot.all():
            raise InvalidData(
                f"The labels have {len(columns):,} columns, but row {lines[is_one_hot.argmin()]} is not one-hot. "
                "Give one label a row, or rows of zeros with a single 1."
            )
        hot = matrix.argmax(axis=1)
        hot_columns.append(hot)
        is_used[hot] = True
    # A column that is never hot makes no class.
    values = [names[index] if names else int(index) for index in np.flatnonzero(is_used)]
    positions = is_used.cumsum() - 1
    return sort_labels((positions[block] for block in blocks(hot_columns)), values, from_text=bool(names))


def _too_many_classes() -> OverLimit:
    return OverLimit(
        f"The labels have more than the limit of {MAX_CLASSES:,} classes, "
        f"or one of more than {MAX_WORD_LENGTH:,} characters. "
        "Check that they are categories, not ids or measurements, or merge the rare ones."
    )
