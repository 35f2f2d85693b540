"""Data as the engine reads it: kept raw, and made units a batch at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

CHUNK_CELLS = 2**20  # a pass over many rows holds about this many activations of a layer at once


def chunk_size(width: int) -> int:
    """How many rows to take at once through layers so wide."""
    return max(1, CHUNK_CELLS // width)


def smoothed_mean(sums: Tensor, count: int) -> Tensor:
    """Of binary units, as if each had also been seen once on and once off: some are always off."""
    return (sums + 1) / (count + 2)


class Scale(NamedTuple):
    """The raw values at which a unit is off and on. Values on the scale of 0 to 1 are units already, of any kind."""

    low: float
    high: float

    @property
    def limits(self) -> tuple[float, float]:
        return (-math.inf, math.inf) if self == UNITS else (0.0, 1.0)

    def to_units(self, raw: Tensor) -> Tensor:
        units = raw.to(torch.float32, copy=True)
        return units if self == UNITS else units.sub_(self.low).div_(self.high - self.low).clamp_(*self.limits)


UNITS = Scale(0, 1)


class Batch(NamedTuple):
    rows: Tensor  # [rows, units]
    labels: Tensor | None = None  # [rows]
    known: Tensor | None = None  # [rows, units], if any cells are missing. Those hold a guess

    @classmethod
    def guessing(cls, units: Tensor, guesses: Tensor, labels: Tensor | None = None) -> Self:
        """From units that are NaN where a cell is missing."""
        known = ~units.isnan()
        return cls(units.where(known, guesses), labels, known)


@dataclass(frozen=True)
class Rows:
    """Some of the rows of a data set. Subsets share its memory."""

    values: Tensor  # [all rows, units], raw; NaN where a cell is missing
    labels: Tensor | None  # [all rows], int64
    members: Tensor  # which of the rows are meant
    scale: Scale
    weights: Tensor | None = None  # [all rows]
    guesses: Tensor | None = None  # [units]: what missing cells start from, if there are any

    @classmethod
    def of(
        cls, values: Tensor, labels: Tensor | None = None, scale: Scale = UNITS, weights: Tensor | None = None
    ) -> Self:
        return cls(values, labels, torch.arange(len(values), device=values.device), scale, weights)

    def __len__(self) -> int:
        return len(self.members)

    def with_gaps(self) -> Self:
        """For rows that may have missing cells, which then start from their columns' means."""
        sums, counts = (self.values.new_zeros(self.values.shape[1], dtype=torch.float32) for _ in range(2))
        for members in self.members.split(chunk_size(len(sums))):
            units = self.scale.to_units(self.values.index_select(0, members))
            sums += units.nansum(0)
            counts += (~units.isnan()).sum(0)
        return replace(self, guesses=sums / counts.clamp(min=1))

    @property
    def shares(self) -> Tensor:
        """What each row counts for in a mean."""
        weights = torch.ones_like(self.members) if self.weights is None else self.weights[self.members]
        return weights.double() / weights.sum(dtype=torch.float64)

    def mean(self, numbers: Tensor) -> float:
        """Of one number for each row."""
        return float(numbers.double().mean() if self.weights is None else self.shares @ numbers.double())

    def subset(self, positions: Tensor | slice) -> Self:
        return replace(self, members=self.members[positions])

    def at_most(self, count: int) -> Self:
        """A random subset that is the same every time."""
        return self.subset(torch.randperm(len(self), generator=torch.Generator().manual_seed(0))[:count])

    def shuffled(self, seed: Sequence[int]) -> Self:
        """As many rows again. With weights, each comes as often as its weight says, give or take less than once."""
        random = np.random.default_rng(seed)
        order = random.permutation(len(self))
        if self.weights is not None:
            marks = (random.permutation(len(self)) + random.random()) / len(self)
            order = order[self.shares.cpu().numpy()[order].cumsum()[:-1].searchsorted(marks, "right")]
        return self.subset(torch.from_numpy(order))

    def following(self, cursor: Tensor, count: int) -> Tensor:
        """The members from the cursor on. It is a tensor so that a replayed step can move it."""
        return self.members.index_select(0, cursor + torch.arange(count, device=cursor.device))

    def labels_of(self, members: Tensor) -> Tensor | None:
        return None if self.labels is None else self.labels.index_select(0, members)

    def batch(self, members: Tensor) -> Batch:
        return self.batch_of(self.scale.to_units(self.values.index_select(0, members)), self.labels_of(members))

    def batch_of(self, units: Tensor, labels: Tensor | None) -> Batch:
        return Batch(units, labels) if self.guesses is None else Batch.guessing(units, self.guesses, labels)

    def chunks(self, width: int) -> Iterator[Batch]:
        """All the rows, in batches that stay small in layers as wide as `width`."""
        return map(self.batch, self.members.split(chunk_size(width)))
