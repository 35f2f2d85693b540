"""Data as the engine reads it: kept raw, and brought to [0, 1] a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

CHUNK_CELLS = 2**20  # a pass over many rows holds about this many activations of a layer at once


def smoothed_mean(sums: Tensor, count: Tensor | int) -> Tensor:
    """Of binary units, as if each had also been seen once on and once off: some are always off."""
    return (sums + 1) / (count + 2)


class Scale(NamedTuple):
    """The raw values at which a unit is off and on."""

    low: float
    high: float

    def to_units(self, raw: Tensor) -> Tensor:
        units = raw.to(torch.float32, copy=True)
        return units if self == (0, 1) else units.sub_(self.low).div_(self.high - self.low).clamp_(0, 1)

    def to_raw(self, units: Tensor) -> Tensor:
        return (units * (self.high - self.low) + self.low).clamp_(self.low, self.high)


class Batch(NamedTuple):
    rows: Tensor  # [rows, columns], in [0, 1]
    labels: Tensor | None  # [rows]


@dataclass(frozen=True)
class Rows:
    """Some of the rows of a data set. Subsets share its memory."""

    values: Tensor  # [all rows, columns], raw
    labels: Tensor | None  # [all rows], int64
    members: Tensor  # which of the rows are meant
    scale: Scale

    @classmethod
    def of(cls, values: Tensor, labels: Tensor | None = None, scale: Scale = Scale(0, 1)) -> Self:  # noqa: B008
        return cls(values, labels, torch.arange(len(values), device=values.device), scale)

    def __len__(self) -> int:
        return len(self.members)

    def subset(self, positions: Tensor) -> Self:
        return replace(self, members=self.members[positions.to(self.members.device)])

    def at_most(self, count: int) -> Self:
        """A random subset that is the same every time."""
        return self.subset(torch.randperm(len(self), generator=torch.Generator().manual_seed(0))[:count])

    def following(self, cursor: Tensor, count: int) -> Tensor:
        """The members from the cursor on. It is a tensor so that a replayed step can move it."""
        return self.members.index_select(0, cursor + torch.arange(count, device=cursor.device))

    def labels_of(self, members: Tensor) -> Tensor | None:
        return None if self.labels is None else self.labels.index_select(0, members)

    def batch(self, members: Tensor) -> Batch:
        return Batch(self.scale.to_units(self.values.index_select(0, members)), self.labels_of(members))

    def chunks(self, width: int) -> Iterator[Batch]:
        """All the rows, in batches that stay small in layers as wide as `width`."""
        return map(self.batch, self.members.split(max(1, CHUNK_CELLS // width)))
