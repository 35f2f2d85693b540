"""How far each column's distribution is from the real one: alone, and in a pair with each other column."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hypnic.measures.comparison import Candidates, Cells, Comparison, Measure, category_ranks

GROUPS = 10  # that a column's values fall into, for its pairs
BLANK_GROUP = GROUPS

Groups = NDArray[np.intp]


class Shapes(Measure):
    """A step for each column. `results` is [columns, shape or pair, candidates]."""

    name = "shapes"

    def __init__(self, comparison: Comparison) -> None:
        self._reference = comparison.reference
        self._is_category = comparison.is_category
        # Chance alone gives a smaller set a larger error, so only equal sets compare.
        count = min(map(len, comparison.candidates))
        self._candidates = [rows[:count] for rows in comparison.candidates]
        self.results = np.zeros((len(comparison.columns), 2, len(Candidates._fields)))

    def _compute(self, step: int) -> list[list[float]]:
        column = step
        distance = total_variation if self._is_category[column] else kolmogorov_smirnov
        shape_errors = [distance(self._reference[:, column], rows[:, column]) for rows in self._candidates]
        reference, *candidates = self._groups
        pair_errors = [_pair_error(reference, groups, column) for groups in candidates]
        return [shape_errors, pair_errors]

    @cached_property
    def _groups(self) -> list[Groups]:
        """The reference and then each candidate, as [columns, rows]."""
        sets = [self._reference, *self._candidates]
        return [np.stack(list(map(_grouped, rows.T, self._reference.T, self._is_category))) for rows in sets]


def kolmogorov_smirnov(first: Cells, second: Cells) -> float:
    """Return the widest gap between the cumulative distributions of two columns. Blanks count as the largest value."""
    return float(np.abs(_share_differences(first, second).cumsum()).max())


def total_variation(first: Cells, second: Cells) -> float:
    """Return the share of one column that would have to change for it to match the other. A blank is a value."""
    return float(np.abs(_share_differences(first, second)).sum() / 2)


def _share_differences(first: Cells, second: Cells) -> NDArray[np.float64]:
    """Return each value's share of the first column less its share of the second, in the order of the values."""
    values, positions = np.unique(np.concatenate([first, second]), return_inverse=True)
    return _shares(positions[: len(first)], len(values)) - _shares(positions[len(first) :], len(values))


def _shares(groups: Groups, count: int) -> NDArray[np.float64]:
    return np.bincount(groups, minlength=count) / len(groups)


def _grouped(cells: Cells, reference: Cells, is_category: bool) -> Groups:
    """Return each cell's group: its tenth of the reference column, or its rank among the commonest categories."""
    known = reference[~np.isnan(reference)]
    if is_category or len(np.unique(known)) < GROUPS:
        groups = category_ranks(cells, known, GROUPS - 1)
    else:
        cuts = np.quantile(known, np.arange(1, GROUPS) / GROUPS, method="lower")
        groups = cuts.searchsorted(cells).astype(np.float32)
    return np.where(np.isnan(cells), BLANK_GROUP, groups).astype(np.intp)


def _pair_error(reference: Groups, candidate: Groups, column: int) -> float:
    """Return the total variation distance of the column's joint distribution with another, as a mean over those."""
    size = BLANK_GROUP + 1
    errors = []
    for other in range(len(reference)):
        if other != column:
            expected = _shares(reference[column] * size + reference[other], size**2)
            found = _shares(candidate[column] * size + candidate[other], size**2)
            errors.append(np.abs(expected - found).sum() / 2)
    return float(np.mean(errors)) if errors else np.nan
