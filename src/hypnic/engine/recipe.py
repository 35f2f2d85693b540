"""Every setting that a training run depends on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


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
