"""What binary and categorical columns share: a list of values, which may be words."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import ColumnKind, with_integers
from hypnic.data.profiling.statistics import ValueCounts
from hypnic.data.spelling import BOOLEANS, as_label, find, is_missing, listed, shortest, shown
from hypnic.data.table import Label
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.column_base import POOLED, ColumnSpec
from hypnic.spec.transform import Placement, Spec, Transform


class ListedKind(ColumnKind[Spec]):
    """The cell of a word is its position in the list. The cell of a number is that number.

    A word that is not in the list has a negative cell: see `Cells`.
    """

    takes_text = True

    def parse(self, rows: NDArray[np.object_], unlisted_words: list[Any]) -> None:
        for placement in self.placements:
            if placement.spec.is_text:
                rows[:, placement.columns] = self._positions(rows[:, placement.columns], placement, unlisted_words)

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        for spec, columns, _ in self.placements:
            if spec.is_text:
                rows[:, columns] = words_at(np.maximum(cells[:, columns], -1), spec.words)
            else:
                rows[:, columns] = with_integers(cells[:, columns])

    def _positions(self, words: NDArray[np.object_], placement: Placement[Spec], unlisted: list[Any]) -> NDArray[Any]:
        spec = placement.spec
        known: dict[object, float] = {word: position for position, word in enumerate(spec.words)}
        known[None] = np.nan

        def position_of(index: int, word: Any) -> float:
            if not isinstance(word, str | int | float | np.generic | None):
                row, offset = divmod(index, spec.count)
                column = self.transform.name_of(placement.columns.start + offset)
                raise InvalidData(f"rows[{row}] has {shown(word)} in {column}, which must be a single value.")
            if word != word:  # NaN
                return np.nan
            if word not in known:
                known[word] = cell_of(word)
            return known[word]

        def cell_of(word: Any) -> float:
            position = finder.find(word)
            if position is not None:
                return position
            if is_missing(word, self.transform.missing_as):
                return np.nan
            unlisted.append(word)
            return -len(unlisted)

        finder = WordFinder(spec.words)
        positions = [position_of(index, word) for index, word in enumerate(words.ravel().tolist())]
        return np.array(positions).reshape(words.shape)


class WordFinder:
    """Finds values in a list as `find` does, but rules most strangers out at once, since a file may hold very many."""

    def __init__(self, words: Sequence[Label]) -> None:
        self._words = words

    @cached_property
    def _folded(self) -> set[str]:
        return {folded(word) for word in self._words}

    def find(self, value: object) -> int | None:
        is_plain_text = isinstance(value, str) and value[:1].isalnum() and len(self._words) > 2
        if is_plain_text and folded(value) not in self._folded:
            return None
        return find(value, self._words)


def folded(word: object) -> str:
    return unicodedata.normalize("NFC", str(word).strip()).casefold()


def words_at(positions: NDArray[Any], words: Sequence[object]) -> NDArray[np.object_]:
    """Return the word at each position, and None for NaN."""
    indices = np.nan_to_num(positions, nan=-1).astype(np.intp)
    return np.asarray(np.array([*words, None], object)[indices])


def as_categories(values: Iterable[float]) -> list[Label]:
    """Return stored float32 values as the user wrote them: 3 and 0.1, not 3.0 and 0.10000000149."""
    labels = map(as_label, values)
    return [label if isinstance(label, int) else shortest(label) for label in labels]


def rare_positions(values: Sequence[Label], counts: ValueCounts, min_rows: int) -> list[int]:
    """Return the positions of the values that too few rows hold for a model to keep them. Yes and no are no secret."""
    if all(str(value).lower() in BOOLEANS for value in values):
        return []
    are_words = isinstance(values[0], str)
    rows = [counts.get(position, 0) for position in range(len(values))] if are_words else counts.values()
    return [position for position, count in enumerate(rows) if count < min_rows]


def check_categories(transform: Transform, column: int, spec: ColumnSpec, found: ColumnSpec) -> None:
    """Raise Mismatch if the model knows none of the values of a data set's column, which must then be another."""
    if not found.categories or POOLED in spec.categories:
        return
    if all(find(value, spec.categories) is None for value in found.categories):
        raise Mismatch(
            f"The data set has {listed(found.categories, 3)} in {transform.name_of(column)}, "
            f"where the model knows only {listed(spec.categories, 25)}."
        )
