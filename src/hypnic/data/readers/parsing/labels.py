"""What a row may have beside its cells: a label, as a position in a sorted list of classes, and a weight."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.limits import MAX_CLASSES, MAX_WORD_LENGTH
from hypnic.data.readers.formats.text.dialect import is_word
from hypnic.data.readers.parsing.parser import Gatherer
from hypnic.data.readers.parsing.vocabulary import Words
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool
from hypnic.data.spelling import LABEL_NAMES, listed, numbers_if_lossless
from hypnic.data.table import Label, blocks
from hypnic.errors import InvalidData, OverLimit
from hypnic.spec.columns import LARGEST, SMALLEST


class Labels(NamedTuple):
    codes: Spool  # [rows], positions in `classes`
    classes: tuple[Label, ...]


def checked_codes(codes: NDArray[Any], words: Words, source: Source, column: int, lines: Sequence[int]) -> NDArray[Any]:
    if words.too_many:
        raise _too_many()
    if (gaps := np.isnan(codes)).any():
        raise InvalidData(
            f"{source.place(lines[int(gaps.argmax())], column)} has a missing label. Give every row a label. "
            "If a class is spelled as a missing cell is, give `missing`."
        )
    return codes.astype(np.int16)


def checked_weights(
    weights: NDArray[Any], is_text: bool, source: Source, column: int, lines: Sequence[int]
) -> NDArray[Any]:
    numbers = weights.astype(np.float64)
    if (wrong := ~((numbers > SMALLEST) & (numbers < LARGEST / 2)) | is_text).any():
        raise InvalidData(
            f"{source.place(lines[int(wrong.argmax())], column)} is no weight. Give every row a finite number above 0, "
            "and remove the rows that should not count."
        )
    return numbers.astype(np.float32)


def sorted_labels(codes: Iterable[NDArray[Any]], values: Sequence[Any], *, from_text: bool) -> Labels:
    """From codes that point into `values`."""
    if len(values) > MAX_CLASSES:
        raise _too_many()
    classes: Sequence[Any] = numbers_if_lossless(values) if from_text else values
    if any(
        not isinstance(label, str) and not abs(label) < (2**63 if isinstance(label, int) else np.inf)
        for label in classes
    ):
        raise InvalidData("A label is infinite, or a number past 64 bits. Give such labels as text.")
    ranks = np.argsort(sorted(range(len(classes)), key=classes.__getitem__)).astype(np.int32)
    return Labels(Spool.of(ranks[block] for block in codes), tuple(sorted(classes)))


def read_labels(source: Source, missing: Sequence[str], rows: int | None) -> Labels:
    """From a file or an array of their own: one value a row, or a one-hot matrix. `rows` is None if in doubt."""
    columns = _without_index(source)
    if len(columns) > 1:
        return _one_hot(source, columns)
    gatherer = Gatherer(source, missing, columns)
    words, column = gatherer.words[columns[0]], columns[0]
    parts = gatherer.blocks([], columns)
    codes = Spool.of(checked_codes(block.apart[0], words, source, column, block.lines) for block in parts)
    values = words.values
    # Above text labels, a header shows only as one line too many, whose text does not recur as theirs does.
    spare = not source.typed and not source.names and codes.shape[0] - 1 == rows and len(values) < codes.shape[0]
    if spare and is_word(values[0]) and words.counts[0] == 1:
        return sorted_labels((block[block > 0] - 1 for block in blocks(codes)), values[1:], from_text=True)
    return sorted_labels(blocks(codes), values, from_text=not source.typed)


def read_weights(source: Source) -> Spool:
    if len(columns := _without_index(source)) != 1:
        raise InvalidData(f"The weights have {len(columns):,} columns. Give one number a row.")
    gatherer = Gatherer(source, (), ())
    parts = gatherer.blocks([], columns)
    return Spool.of(
        checked_weights(each.apart[0], bool(gatherer.words), source, columns[0], each.lines) for each in parts
    )


def _without_index(source: Source) -> list[int]:
    others = {*source.unusable, *source.index}
    if source.alphabet or not (columns := [column for column in range(source.width) if column not in others]):
        raise InvalidData("It has no column of numbers or text.")
    return columns


def _one_hot(source: Source, columns: list[int]) -> Labels:
    names = [source.names[column] for column in columns] if source.names else None
    if names and any(name.lower() in LABEL_NAMES for name in names):
        raise InvalidData(f"It has the columns {listed(names)}. Keep the labels alone, in the order of the rows.")
    gatherer, hot, used = Gatherer(source, (), ()), Spool(), np.zeros(len(columns), np.bool_)
    for matrix, _, lines in gatherer.blocks(columns):
        good = (np.count_nonzero(matrix, axis=1) == 1) & (matrix == 1).any(axis=1) & (not gatherer.words)
        if not good.all():
            raise InvalidData(
                f"The labels have {len(columns):,} columns, but row {lines[good.argmin()]} is not one-hot. "
                "Give one label a row, or rows of zeros with a single 1."
            )
        hot.append(positions := matrix.argmax(axis=1))
        used[positions] = True
    values = [names[at] if names else int(at) for at in np.flatnonzero(used)]
    return sorted_labels((used.cumsum()[block] - 1 for block in blocks(hot)), values, from_text=bool(names))


def _too_many() -> OverLimit:
    return OverLimit(
        f"The labels have more than the limit of {MAX_CLASSES:,} classes, or one of more than "
        f"{MAX_WORD_LENGTH:,} characters. "
        "Check that they are categories, not ids or measurements, or merge the rare ones."
    )
