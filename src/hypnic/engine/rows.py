"""Data as the engine reads it: kept raw, and turned into units a batch at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

CHUNK_CELLS = 2**20  # a pass over many rows holds about this many activations of a layer at once


def chunk_size(width: int) -> int:
    """Return how many rows to take at once through layers so wide."""
    return max(1, CHUNK_CELLS // width)


def smoothed_mean(sums: Tensor, count: int) -> Tensor:
    """Return the units' means as if each had also been seen once on and once off, since some are never on."""
    return (sums + 1) / (count + 2)


class Scale(NamedTuple):
    """The raw values at which a unit is off and on. Values on the scale of 0 to 1 are units already, of any kind."""

    low: float
    high: float

    @property
    def limits(self) -> tuple[float, float]:
        """The range to which units are clipped."""
        return (-math.inf, math.inf) if self == UNSCALED else (0.0, 1.0)

    def to_units(self, raw: Tensor) -> Tensor:
        units = raw.to(torch.float32, copy=True)
        if self == UNSCALED:
            return units
        return units.sub_(self.low).div_(self.high - self.low).clamp_(*self.limits)


UNSCALED = Scale(0, 1)


class Batch(NamedTuple):
    units: Tensor  # [rows, units]
    labels: Tensor | None = None  # [rows]
    known: Tensor | None = None  # [rows, units], if any cells are missing. Those hold a guess

    @classmethod
    def with_guesses(cls, units: Tensor, guesses: Tensor, labels: Tensor | None = None) -> Self:
        """Return a batch of units that are NaN where a cell is missing, with the guesses in those places."""
        known = ~units.isnan()
        return cls(units.where(known, guesses), labels, known)

    def filled_from(self, others: Tensor) -> Tensor:
        """Return the known units, with the others' values in place of the missing ones."""
        return self.units if self.known is None else self.units.where(self.known, others)


@dataclass(frozen=True)
class RowSet:
    """Some of the rows of a data set. Subsets share its memory."""

    values: Tensor  # [all rows, units], raw; NaN where a cell is missing
    labels: Tensor | None  # [all rows], int64; −1 for a row that has none
    indices: Tensor  # of the rows that belong to this set
    scale: Scale
    weights: Tensor | None = None  # [all rows]
    guesses: Tensor | None = None  # [units]: what missing cells start from, if there are any
    partly_labelled: bool = False  # whether any label may be −1. A recorded step cannot look

    @classmethod
    def of(
        cls, values: Tensor, labels: Tensor | None = None, scale: Scale = UNSCALED, weights: Tensor | None = None
    ) -> Self:
        """Return the set of all the rows."""
        indices = torch.arange(len(values), device=values.device)
        partly_labelled = labels is not None and bool((labels < 0).any())
        return cls(values, labels, indices, scale, weights, partly_labelled=partly_labelled)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def width(self) -> int:
        """The number of units in a row."""
        return self.values.shape[1]

    @property
    def row_weights(self) -> Tensor:
        """What each row counts for in a mean. They sum to 1."""
        weights = torch.ones_like(self.indices) if self.weights is None else self.weights[self.indices]
        return weights.double() / weights.sum(dtype=torch.float64)

    def with_gaps(self) -> Self:
        """Return the same rows, ready for missing cells, which then start from their columns' means."""
        sums = self.values.new_zeros(self.width, dtype=torch.float32)
        counts = torch.zeros_like(sums)
        for indices in self.indices.split(chunk_size(self.width)):
            units = self.units_at(indices)
            sums += units.nansum(0)
            counts += (~units.isnan()).sum(0)
        return replace(self, guesses=sums / counts.clamp(min=1))

    def mean(self, numbers: Tensor) -> float:
        """Return the weighted mean of one number for each row."""
        if self.weights is None:
            return float(numbers.double().mean())
        return float(self.row_weights @ numbers.double())

    def subset(self, positions: Tensor | slice) -> Self:
        return replace(self, indices=self.indices[positions])

    def labelled(self) -> Self:
        """Return those of the rows that have a label, or all of them if the data has no labels."""
        if self.labels is None or not self.partly_labelled:
            return self
        return replace(self.subset(self.labels[self.indices] >= 0), partly_labelled=False)

    def at_most(self, count: int) -> Self:
        """Return a random subset that is the same every time."""
        order = torch.randperm(len(self), generator=torch.Generator().manual_seed(0))
        return self.subset(order[:count])

    def shuffled(self, seed: Sequence[int]) -> Self:
        """Return as many rows again. With weights, each comes as often as its weight says, give or take under once."""
        random = np.random.default_rng(seed)
        order = random.permutation(len(self))
        if self.weights is not None:  # systematic resampling
            marks = (random.permutation(len(self)) + random.random()) / len(self)
            edges = self.row_weights.cpu().numpy()[order].cumsum()[:-1]
            order = order[edges.searchsorted(marks, "right")]
        return self.subset(torch.from_numpy(order))

    def indices_from(self, cursor: Tensor, count: int) -> Tensor:
        """Return so many indices from the cursor on. The cursor is a tensor so that a replayed step can move it."""
        return self.indices.index_select(0, cursor + torch.arange(count, device=cursor.device))

    def units_at(self, indices: Tensor) -> Tensor:
        return self.scale.to_units(self.values.index_select(0, indices))

    def labels_at(self, indices: Tensor) -> Tensor | None:
        return None if self.labels is None else self.labels.index_select(0, indices)

    def batch_at(self, indices: Tensor) -> Batch:
        return self.as_batch(self.units_at(indices), self.labels_at(indices))

    def as_batch(self, units: Tensor, labels: Tensor | None) -> Batch:
        if self.guesses is None:
            return Batch(units, labels)
        return Batch.with_guesses(units, self.guesses, labels)

    def chunks(self, width: int) -> Iterator[Batch]:
        """Yield all the rows, in batches that stay small in layers as wide as `width`."""
        return map(self.batch_at, self.indices.split(chunk_size(width)))
