"""Real-valued units."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.units.block import Block

SAFE_INPUTS = 40  # if more of a unit's inputs moved together, its mean would overshoot at the usual rates
LEAST_IMPORTED_PRECISION = 1e-3


@dataclass(frozen=True)
class Gaussian(Block):
    """Each unit is normal, with the mean logit / precision and the variance 1 / precision."""

    name = "gaussian"
    bounded = False

    precision: Tensor

    @classmethod
    def new(cls, size: int, groups: tuple[int, ...] = ()) -> Self:
        return cls(size, torch.ones(size))

    def means(self, logits: Tensor) -> Tensor:
        return logits / self.precision

    def draw(self, logits: Tensor, means: Tensor, uniform: Tensor) -> Tensor:
        symmetric = uniform.mul(2).add_(2**-24 - 1)  # strictly between −1 and 1
        return means.addcmul(symmetric.erfinv_(), (2 / self.precision).sqrt_())

    def log_normaliser(self, logits: Tensor) -> Tensor:
        terms = logits.square() / self.precision + (math.tau / self.precision).log()
        return terms.sum(1) / 2

    def logits_for(self, means: Tensor) -> Tensor:
        return means * self.precision

    def offsets_for(self, logits: Tensor, means: Tensor) -> Tensor:
        return -(logits * means) / 2

    def self_energy(self, states: Tensor) -> Tensor:
        return states.square() @ self.precision / 2

    def gradients(self, states: Tensor) -> dict[str, Tensor]:
        return {"precision": states.square().mul_(-0.5)}

    def prediction_gradients(self, errors: Tensor, inputs: int) -> dict[str, Tensor]:
        excess_variance = errors.square().sub_(self.precision.reciprocal())
        # A mean has no bound. So that it moves at one safe speed, undo its division by the precision.
        errors.mul_(self.precision).mul_(min(1, SAFE_INPUTS / inputs))
        return {"precision": excess_variance.mul_(-0.5)}

    def constrain(self) -> None:
        # A standardised column has a variance of 1 in all, and less given the units above. Near 0, means would blow up.
        self.precision.clamp_(min=1)

    def fault(self) -> str | None:
        if self.precision.min() < LEAST_IMPORTED_PRECISION:
            return f"precision must be {LEAST_IMPORTED_PRECISION} or more"
        return None
