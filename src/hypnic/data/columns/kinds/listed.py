"""What binary and categorical columns share: a list of values, which may be words."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import ColumnKind, with_integers
from hypnic.data.spelling import as_label, find, is_missing, listed, shortest, shown
from hypnic.data.table import Label
from hypnic.errors import Mismatch
from hypnic.spec.columns import ColumnSpec
from hypnic.spec.transform import Placement, Spec, Transform


class ListedKind(ColumnKind[Spec]):
    """The cell of a word is its position in the list. The cell of a number is that number."""

    takes_text = True

    def parse(self, rows: NDArray[np.object_]) -> None:
        for placement in self.placements:
            if placement.spec.is_text:
                rows[:, placement.columns] = self._positions(rows[:, placement.columns], placement)

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        for spec, columns, _ in self.placements:
            if spec.is_text:
                rows[:, columns] = words_at(cells[:, columns], spec.words)
            else:
                rows[:, columns] = with_integers(cells[:, columns])

    def _positions(self, words: NDArray[np.object_], placement: Placement[Spec]) -> NDArray[Any]:
        spec = placement.spec
        known: dict[object, float] = {word: position for position, word in enumerate(spec.words)}
        known[None] = np.nan

        def position_of(index: int, word: Any) -> float:
            if word != word:  # NaN
                return np.nan
            if isinstance(word, str | int | float | np.generic | None):
                if word in known:
                    return known[word]
                position = find(word, spec.words)
                if position is not None or is_missing(word, self.transform.missing_as):
                    known[word] = np.nan if position is None else position
                    return known[word]
            row, offset = divmod(index, spec.count)
            raise unknown_value(self.transform, placement.columns.start + offset, word, f"rows[{row}]")

        positions = [position_of(index, word) for index, word in enumerate(words.ravel().tolist())]
        return np.array(positions).reshape(words.shape)


def words_at(positions: NDArray[Any], words: Sequence[object]) -> NDArray[np.object_]:
    """Return the word at each position, and None for NaN."""
    indices = np.nan_to_num(positions, nan=-1).astype(np.intp)
    return np.asarray(np.array([*words, None], object)[indices])


def as_categories(values: Iterable[float]) -> list[Label]:
    """Return stored float32 values as the user wrote them: 3 and 0.1, not 3.0 and 0.10000000149."""
    labels = map(as_label, values)
    return [label if isinstance(label, int) else shortest(label) for label in labels]


def check_categories(transform: Transform, column: int, spec: ColumnSpec, found: ColumnSpec) -> None:
    """Raise Mismatch if a data set's column lists a value that the model's column does not."""
    for value in found.categories:
        if find(value, spec.categories) is None:
            raise unknown_value(transform, column, value, "The data set")


def unknown_value(transform: Transform, column: int, value: object, subject: str) -> Mismatch:
    """Return the error for a value that is not in a column's list. `subject` says where the value was found."""
    categories = transform.each_kind()[column].categories
    known = listed(categories, 25) if categories else "numbers"
    return Mismatch(f"{subject} has {shown(value)} in {transform.name_of(column)}, where the model knows only {known}.")
