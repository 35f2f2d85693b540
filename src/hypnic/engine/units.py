"""What the kernels work on."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Connection(NamedTuple):
    """The way into a layer of units. They are logistic, except for the last `softmax`, of which exactly one is on."""

    weight: Tensor  # [inputs, units]
    bias: Tensor  # [units]
    softmax: int = 0


class Firing(NamedTuple):
    probabilities: Tensor  # [rows, units]
    states: Tensor  # a sample of them; the probabilities themselves where nothing was drawn


@dataclass(frozen=True)
class Parameter:
    """A tensor being learned in place. A bias is a weight matrix of one row that does not decay."""

    value: Tensor  # [inputs, units]
    velocity: Tensor
    decays: bool

    @classmethod
    def of(cls, tensor: Tensor) -> Self:
        value = torch.atleast_2d(tensor)
        return cls(value, torch.zeros_like(value), decays=tensor.ndim == 2)


class Pace(NamedTuple):
    """The settings of one step. The rates are a device tensor so that they can change under a captured CUDA graph."""

    rates: Tensor  # learning rate, momentum, weight decay
    gibbs_steps: int
