"""The rows that a table's measures compare, and what those measures have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hypnic.schemas.measures import TableScore

# [rows, columns], or one column. A category is any number that stands for it, and a blank is NaN.
Cells = NDArray[np.float32]
UNLISTED = -1  # the cell of a real row's category that the model does not list


class Column(NamedTuple):
    name: str | int | None
    is_category: bool
    pooled: int = UNLISTED  # the category that samples have in place of unlisted ones


class Candidates(NamedTuple):
    """The three sets of rows that every measure scores."""

    samples: Cells
    real: Cells
    independent: Cells


class Comparison:
    """Samples and their baselines, beside the real rows that they should resemble.

    Every set must be in random order, since a measure that needs fewer rows takes the first. The samples may be
    written in place at any time before the first step of a measure.
    """

    def __init__(self, columns: Sequence[Column], samples: Cells, reference: Cells, held_out: Cells, seed: int) -> None:
        self.columns = columns
        self.is_category = np.array([column.is_category for column in columns])
        self.reference = reference
        self.held_out = held_out
        donors = np.random.default_rng(seed).integers(len(reference), size=samples.shape)
        self.candidates = Candidates(samples, held_out, np.take_along_axis(reference, donors, axis=0))


class Measure(ABC):
    """A known number of short steps. Each depends on no other, so `results` is all that must be saved."""

    name: str
    results: NDArray[np.float64]  # [steps, ...]

    def step(self, index: int) -> None:
        self.results[index] = self._compute(index)

    @abstractmethod
    def _compute(self, step: int) -> ArrayLike: ...


def table_score(values: Iterable[Any]) -> TableScore:
    """Return a value for each of the `Candidates` as a score, with null for NaN."""
    samples, real, independent = (float(value) if math.isfinite(value) else None for value in values)
    return TableScore(samples=samples, real=real, independent=independent)


def category_ranks(cells: Cells, among: Cells, most: int) -> Cells:
    """Number a column's categories from 0, by how common they are `among` other cells.

    All past the `most` commonest get the number `most`. Blanks stay NaN.
    """
    values, counts = np.unique(among[~np.isnan(among)], return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[:most]]
    ranks = np.where(np.isnan(cells), cells, np.float32(most))
    for rank, value in enumerate(commonest):
        ranks[cells == value] = rank
    return ranks
