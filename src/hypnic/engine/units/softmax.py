"""Groups of units of which just one is on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.units.block import RAREST, Block


@dataclass(frozen=True)
class Softmax(Block):
    """Each group stands for one categorical column, or for the label."""

    name = "softmax"

    groups: tuple[int, ...]  # their sizes

    @classmethod
    def new(cls, size: int, groups: tuple[int, ...] = ()) -> Self:
        return cls(size, groups or (size,))

    @property
    def most_on(self) -> int:
        return len(self.groups)

    def means(self, logits: Tensor) -> Tensor:
        return torch.cat([run.softmax(2).flatten(1) for run in self._runs(logits)], 1)

    def draw(self, logits: Tensor, means: Tensor, uniform: Tensor) -> Tensor:
        states = torch.zeros_like(means)
        for probabilities, numbers, group in zip(*map(self._runs, (means, uniform, states)), strict=True):
            # The last unit takes whatever the others leave, so rounding can never switch the whole group off.
            passed = probabilities[..., :-1].cumsum(2) <= numbers[..., :1]
            group.scatter_(2, passed.sum(2, keepdim=True), 1.0)
        return states

    def log_normaliser(self, logits: Tensor) -> Tensor:
        return reduce(torch.add, (run.logsumexp(2).sum(1) for run in self._runs(logits)))

    def logits_for(self, means: Tensor) -> Tensor:
        return means.clamp(min=RAREST).log()

    def offsets_for(self, logits: Tensor, means: Tensor) -> Tensor:
        return torch.zeros_like(logits)  # those of `logits_for` are log-probabilities already

    def _runs(self, units: Tensor) -> Iterator[Tensor]:
        """Yield a view [rows, groups, size] for each run of groups that have the same size."""
        start = 0
        for size, run in groupby(self.groups):
            stop = start + sum(run)
            yield units[:, start:stop].unflatten(1, (-1, size))
            start = stop


def one_hot(labels: Tensor | None, into: Tensor) -> Tensor:
    """Write the states [rows, classes] of a label group, and return them."""
    if labels is None:
        raise ValueError("A layer with a label group needs labelled rows.")
    return into.zero_().scatter_(1, labels[:, None], 1.0)
