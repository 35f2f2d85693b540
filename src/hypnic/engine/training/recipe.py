"""Every setting that a training run depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from hypnic.engine.optimisers import Momentum, Optimiser


@dataclass(frozen=True)
class Schedule:
    """Values at some epochs, counted from 1. Between them a ramp is linear, and otherwise the last value holds."""

    points: Mapping[int, float]
    ramp: bool = False

    def at(self, epoch: int) -> float:
        epochs = sorted(self.points)
        if self.ramp:
            return float(np.interp(epoch, epochs, [self.points[start] for start in epochs]))
        return self.points[max(start for start in epochs if start <= epoch)]


@dataclass(frozen=True)
class Recipe:
    epochs: int  # for each stage
    batch_size: int
    learning_rate: Schedule
    momentum: Schedule
    weight_decay: Schedule
    gibbs_steps: Schedule
    persistent: bool
    centering: bool
    seed: int
    keep_best: bool = False  # each stage delivers its best epoch on the validation rows, not its last,
    patience: int | None = None  # and ends once so many have passed without a better one
    optimiser: type[Optimiser] = Momentum
    ordered: Sequence[slice] = ()  # spans of visible units whose neighbours share strength in an RBM

    def rates_at(self, epoch: int) -> list[float]:
        """Return the rates in the order that optimisers read them."""
        return [schedule.at(epoch) for schedule in (self.learning_rate, self.momentum, self.weight_decay)]

    def gibbs_steps_at(self, epoch: int) -> int:
        return round(self.gibbs_steps.at(epoch))


class StepSettings(NamedTuple):
    """The settings of one step. The rates are a tensor so that they can change under a recorded step."""

    rates: Tensor
    gibbs_steps: int
