"""Putting a column's categories in their final order, once the whole column has been read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.readers.parsing.vocabulary import Vocabulary
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool, compact
from hypnic.data.spelling import listed, numbers_if_lossless, shortest, shown
from hypnic.data.table import blocks
from hypnic.spec.column_base import MIN_ROWS, POOLED

Recoding = NDArray[np.float32]  # for each of a vocabulary's codes, the cell that the table stores

MAX_DEFAULT_CATEGORIES = 200  # each is a unit, so a column keeps more only on request


def common_words(
    words: Sequence[str], counts: NDArray[np.int64], limit: int, min_rows: int = MIN_ROWS
) -> dict[str, int]:
    """Return the words that many rows hold, with their counts. With the pool of the others they fit the limit."""
    totals: Counter[str] = Counter()
    for word, count in zip(words, counts.tolist(), strict=True):
        totals[word] += count
    del totals[POOLED]
    return {word: count for word, count in totals.most_common(limit - 1) if count >= min_rows}


def sort_words(
    source: Source, column: int, vocabulary: Vocabulary, limit: int, min_rows: int
) -> tuple[Recoding, tuple[str, ...]]:
    """Return a column's recoding and its sorted words. If all are numbers, it has no words, and stores the numbers.

    Where there are more different words than `limit`, the rare ones are pooled.
    """
    words = vocabulary.in_usual_case()
    _add_notes(source, column, vocabulary, words)
    values = words if source.typed else numbers_if_lossless(words)
    if all(not isinstance(value, str) and shortest(value) == value for value in values):
        return np.array(values, np.float32), ()
    distinct = len(set(words))
    if distinct > limit:
        common = common_words(words, vocabulary.counts, limit, min_rows)
        words = [word if word in common else POOLED for word in words]
        source.reading.notes.append(
            f"Column {shown(source.key(column))} keeps its {len(common)} commonest values. "
            f"The other {distinct - len(common):,} are pooled as {shown(POOLED)}."
        )
    ordered = sorted(set(words), key=lambda word: (word.casefold(), word))  # so that no is off and yes is on
    positions = {word: position for position, word in enumerate(ordered)}
    return np.array([positions[word] for word in words], np.float32), tuple(ordered)


def recode(values: Spool, kept: list[int], recodings: Mapping[int, Recoding]) -> Iterator[NDArray[Any]]:
    """Yield blocks of the `kept` columns, recoded. `recodings` is keyed by position among those."""
    # All the recodings stand in one array, each after a NaN for missing cells, so that a block takes one lookup.
    padded = [np.append(np.float32("nan"), recoding) for recoding in recodings.values()]
    starts = np.cumsum([0, *map(len, padded)])[:-1]
    lookup = np.concatenate([*padded, np.zeros(0, np.float32)])
    columns = list(recodings)
    for block in blocks(values):
        block = block.take(kept, axis=1).astype(np.promote_types(block.dtype, np.float32))
        offsets = np.nan_to_num(block[:, columns] + 1).astype(np.intp)
        block[:, columns] = lookup[starts + offsets]
        yield compact(block)


def _add_notes(source: Source, column: int, vocabulary: Vocabulary, words: list[str]) -> None:
    notes = source.reading.notes
    name = shown(source.key(column))
    merged = [word for word, usual in zip(vocabulary.values, words, strict=True) if word != usual]
    if merged:
        notes.append(f"In column {name}, these were read in their usual letter case: {listed(merged)}.")
    if vocabulary.has_na and all(len(word) == 2 and word.isupper() for word in words):  # as countries are coded
        notes.append(f"NA in column {name} is missing. If it is a code, give it in `not_missing`.")
