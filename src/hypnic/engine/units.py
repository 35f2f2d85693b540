"""What the kernels work on."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, Self

import torch
from torch import Tensor

CENTRE_RATE = 0.01  # how far a centre moves toward each batch's mean


class Connection(NamedTuple):
    """The way into a layer of units. They are logistic, then Gaussian, then in softmax groups, of which one is on.

    Whatever its kind, a unit's state x has odds in proportion to exp(x × total − precision × x² / 2).
    """

    weight: Tensor  # [inputs, units]
    bias: Tensor  # [units]
    groups: tuple[int, ...] = ()  # their sizes
    precision: Tensor | None = None  # of the Gaussian units: 1 / variance

    @classmethod
    def of_bias(cls, bias: Tensor) -> Self:
        """Units with no inputs. Fire them from `nothing`."""
        return cls(bias.new_zeros(1, len(bias)), bias)

    @property
    def logistic(self) -> int:
        return self.bias.shape[0] - sum(self.groups) - (0 if self.precision is None else self.precision.shape[0])

    @property
    def gaussian(self) -> slice:
        return slice(self.logistic, self.bias.shape[0] - sum(self.groups))

    @property
    def is_mixed(self) -> bool:
        return bool(self.groups) or self.precision is not None

    def in_groups(self, units: Tensor) -> Iterator[Tensor]:
        """Views [rows, groups, size] of the softmax units: one for each run of groups of a size."""
        start = self.gaussian.stop
        for size, run in groupby(self.groups):
            stop = start + sum(run)
            yield units[:, start:stop].unflatten(1, (-1, size))
            start = stop


def nothing(rows: int, like: Tensor) -> Tensor:
    return like.new_zeros(rows, 1)


def one_hot(labels: Tensor | None, into: Tensor) -> Tensor:
    """The states of a label group [rows, classes]."""
    if labels is None:
        raise ValueError("A layer with a label group needs labelled rows.")
    return into.zero_().scatter_(1, labels[:, None], 1.0)


class Firing(NamedTuple):
    probabilities: Tensor  # [rows, units]; of Gaussian units, their means
    states: Tensor  # a sample of them; the probabilities themselves where nothing was drawn

    def mixed(self, undrawn: int) -> Tensor:
        """The probabilities of so many first units, and the states of the rest."""
        if undrawn in (0, self.states.shape[1]):
            return self.probabilities if undrawn else self.states
        return torch.cat([self.probabilities[:, :undrawn], self.states[:, undrawn:]], 1)


class Parameter(NamedTuple):
    """A weight matrix or a bias, being learned in place."""

    value: Tensor
    velocity: Tensor

    @classmethod
    def of(cls, tensor: Tensor) -> Self:
        return cls(tensor, torch.zeros_like(tensor))


class Centres(NamedTuple):
    """Running means of the units on the two sides of a weight matrix."""

    inputs: Tensor
    outputs: Tensor


class Statistics(NamedTuple):
    """A weight matrix's slope: the sum over rows of share × (input − centre)ᵀ (output − centre)."""

    inputs: Tensor  # [rows, inputs]
    outputs: Tensor  # [rows, units]
    shares: Tensor  # [rows]
    centres: Centres | None = None


class Pace(NamedTuple):
    """The settings of one step. The rates are a device tensor so that they can change under a captured CUDA graph."""

    rates: Tensor  # learning rate, momentum, weight decay
    gibbs_steps: int
