"""The rules by which a gradient moves a parameter."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

# A step's rates are a tensor on the device, so that they can change under a recorded step. These are their places.
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = range(3)


class Optimiser(ABC):
    """Moves one tensor in place, and owns what it must remember between steps.

    A back end that knows an optimiser fuses its update with the product that makes the gradient, and else calls it.
    """

    name: ClassVar[str]

    def __init__(self, value: Tensor) -> None:
        self.value = value

    @abstractmethod
    def ascend(self, gradient: Tensor, rates: Tensor) -> None:
        """Take one step up the gradient, in plain torch. Any weight decay is part of the gradient."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Return the live tensors that a checkpoint must hold."""


class Momentum(Optimiser):
    """Gradient ascent with classical momentum."""

    name = "momentum"

    def __init__(self, value: Tensor) -> None:
        super().__init__(value)
        self.velocity = torch.zeros_like(value)

    def ascend(self, gradient: Tensor, rates: Tensor) -> None:
        self.velocity.mul_(rates[MOMENTUM]).addcmul_(gradient, rates[LEARNING_RATE])
        self.value.add_(self.velocity)

    def state(self) -> dict[str, Tensor]:
        return {"velocity": self.velocity}


OPTIMISERS: dict[str, type[Optimiser]] = {optimiser.name: optimiser for optimiser in (Momentum,)}
