"""What the kernels work on."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

CENTRE_RATE = 0.01  # how far a centre moves toward each batch's mean


class Connection(NamedTuple):
    """The way into a layer of units. They are logistic, except for the last `softmax`, of which exactly one is on."""

    weight: Tensor  # [inputs, units]
    bias: Tensor  # [units]
    softmax: int = 0

    @classmethod
    def of_bias(cls, bias: Tensor) -> Self:
        """Units with no inputs. Fire them from `nothing`."""
        return cls(bias.new_zeros(1, len(bias)), bias)


def nothing(rows: int, like: Tensor) -> Tensor:
    return like.new_zeros(rows, 1)


def one_hot(labels: Tensor | None, into: Tensor) -> Tensor:
    """The states of a label group [rows, classes]."""
    if labels is None:
        raise ValueError("A layer with a label group needs labelled rows.")
    return into.zero_().scatter_(1, labels[:, None], 1.0)


class Firing(NamedTuple):
    probabilities: Tensor  # [rows, units]
    states: Tensor  # a sample of them; the probabilities themselves where nothing was drawn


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
