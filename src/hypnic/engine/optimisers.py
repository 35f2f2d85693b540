"""The rules by which a gradient moves a parameter."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from hypnic.engine.basis import Basis

# A step's rates are a tensor on the device, so that they can change under a recorded step. These are their places.
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = range(3)

SQUARE_DECAY = 0.99  # Adam's β₂
EPSILON = 1e-8


class Optimiser(ABC):
    """Moves one tensor in place, and owns what it must remember between steps.

    A back end that knows an optimiser fuses its update with the product that makes the gradient, and else calls it.
    """

    name: ClassVar[str]
    is_linear: ClassVar[bool] = False  # whether its steps are linear in the gradients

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
    is_linear = True

    def __init__(self, value: Tensor) -> None:
        super().__init__(value)
        self.velocity = torch.zeros_like(value)

    def ascend(self, gradient: Tensor, rates: Tensor) -> None:
        self.velocity.mul_(rates[MOMENTUM]).addcmul_(gradient, rates[LEARNING_RATE])
        self.value.add_(self.velocity)

    def state(self) -> dict[str, Tensor]:
        return {"velocity": self.velocity}


class Adam(Optimiser):
    """Adam (Kingma and Ba 2015), whose β₁ is the momentum. Each parameter moves by about the learning rate at most."""

    name = "adam"

    def __init__(self, value: Tensor) -> None:
        super().__init__(value)
        self.mean = torch.zeros_like(value)  # of the gradient,
        self.square = torch.zeros_like(value)  # and of its square
        self.powers = value.new_ones(2)  # β₁ and β₂ to the power of the steps taken: what the two means still lack

    def count_step(self, rates: Tensor) -> None:
        self.powers[0].mul_(rates[MOMENTUM])
        self.powers[1].mul_(SQUARE_DECAY)

    def ascend(self, gradient: Tensor, rates: Tensor) -> None:
        self.count_step(rates)
        self.mean.lerp_(gradient, 1 - rates[MOMENTUM])
        self.square.lerp_(gradient.square(), 1 - SQUARE_DECAY)
        scale = (self.square / (1 - self.powers[1])).sqrt_().add_(EPSILON)
        self.value.addcmul_(self.mean / scale, rates[LEARNING_RATE] / (1 - self.powers[0]))

    def state(self) -> dict[str, Tensor]:
        return {"mean": self.mean, "square": self.square, "powers": self.powers}


class InBasis(Optimiser):
    """Moves a matrix W = BΘ, by letting another optimiser move the coefficients Θ."""

    def __init__(self, value: Tensor, basis: Basis, optimiser: type[Optimiser]) -> None:
        super().__init__(value)
        self.basis = basis
        # It starts from 0 at every step, since only the change in Θ is needed.
        self.inner = optimiser(value.new_zeros(basis.coefficients, value.shape[1]))

    def ascend(self, gradient: Tensor, rates: Tensor) -> None:
        steps = self.inner.value.zero_()
        self.inner.ascend(self.basis.transposed.times(gradient), rates)
        self.value.add_(self.basis.matrix.times(steps))

    def state(self) -> dict[str, Tensor]:
        return self.inner.state()


OPTIMISERS: dict[str, type[Optimiser]] = {optimiser.name: optimiser for optimiser in (Momentum, Adam)}
