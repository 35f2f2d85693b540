"""A training run that advances one batch at a time, and can be saved and restored between any two."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from hypnic.engine.best import Best
from hypnic.engine.metrics import Fit
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.recipe import Recipe
from hypnic.engine.rows import Rows
from hypnic.engine.stages.stage import Stage
from hypnic.engine.units import Pace
from hypnic.errors import Diverged

PROBE_ROWS = 500, 2000  # training metrics are measured on a tenth of the rows, within these limits
WEIGHT_LIMIT = 100  # one such weight fixes a unit's state whatever its other inputs say, though an import may have them


@dataclass(frozen=True)
class Epoch:
    id: int  # counted over all stages, with those that early stopping skipped
    stage: str
    number: int
    ends_stage: bool
    training: Fit
    validation: Fit | None
    rows_per_second: float


class Training:
    def __init__(self, stages: Sequence[Stage], recipe: Recipe, rows: Rows, validation: Rows | None = None) -> None:
        self.stages, self.recipe, self.rows, self.validation = stages, recipe, rows, validation
        self.epochs_done = 0  # over all stages
        self.rows_done = 0  # in this epoch
        self.epoch_kept = 0  # the id of the one whose weights the latest stage has
        self._noise = Noise(recipe.seed, rows.values.device)
        self._rates = self.network.layers[0].weight.new_zeros(3)
        self.probe = rows.at_most(int(np.clip(len(rows) // 10, *PROBE_ROWS)))
        self._shuffled = replace(rows, members=rows.members.clone())
        self._cursor = rows.members.new_zeros(1)  # `rows_done`, for the device
        self._steps: dict[tuple[int, int], Callable[[], None]] = {}  # by batch size and Gibbs steps
        weights = (each for stage in stages for each in stage.tensors().values() if each.ndim == 2)
        self._weight_limit = max(WEIGHT_LIMIT, *(2 * float(each.abs().max()) for each in weights))
        self._best: Best | None = None
        self._pace: Pace | None = None  # until the epoch has begun
        work = (stage.work(self._gibbs_steps(epoch + 1)) for stage in stages for epoch in range(recipe.epochs))
        self._work_before = [0, *accumulate(work)]

    @property
    def network(self) -> Network:
        return self.stages[-1].network

    @property
    def finished(self) -> bool:
        return self.epochs_done == len(self.stages) * self.recipe.epochs

    @property
    def stage(self) -> Stage:
        """The stage of the next step, or the last stage once there is none."""
        return self.stages[self.epochs_done // self.recipe.epochs - self.finished]

    @property
    def latest_stage(self) -> Stage:
        """The stage of the last step, or the first stage until there is one."""
        return self.stages[max(self.epochs_done - self._between_stages, 0) // self.recipe.epochs]

    @property
    def epoch(self) -> int:
        """The epoch of the next step within its stage, from 1."""
        return (self.epochs_done - self.finished) % self.recipe.epochs + 1

    @property
    def fraction_done(self) -> float:
        if self.finished:
            return 1.0
        before, after = self._work_before[self.epochs_done : self.epochs_done + 2]
        return (before + (after - before) * self.rows_done / len(self.rows)) / self._work_before[-1]

    def step(self, seconds: float = 0) -> Epoch | None:
        """Learn from one batch, and more until the time is up. The epoch's end stops it, and gives its metrics."""
        pace, rows, until = self._pace or self._begin_epoch(), len(self.rows), time.perf_counter() + seconds
        size = min(self.recipe.batch_size, rows - self.rows_done)
        learn = self._step_for(size, pace)
        while self.rows_done + size <= rows:
            learn()
            self.rows_done += size
            if time.perf_counter() >= until:
                break
        return self._end_epoch() if self.rows_done == rows else None

    def state(self) -> dict[str, Tensor]:
        """All that the rest of the run depends on, but for the untouched layers of later stages.

        The tensors are live: save them before the next step.
        """
        position = torch.tensor([self.epochs_done, self.rows_done, self.epoch_kept])
        state = {"position": position, "noise": self._noise.counter} | self.latest_stage.tensors()
        if self._between_stages:
            return state
        return state | self.stage.state() | (self._best.state() if self._best else {})

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        self.epochs_done, self.rows_done, self.epoch_kept = saved["position"].tolist()
        self._pace = None
        if not self._between_stages:
            self._begin_stage()
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])

    @property
    def _between_stages(self) -> bool:
        return self.rows_done == self.epochs_done % self.recipe.epochs == 0

    def _begin_stage(self) -> None:
        self._steps.clear()
        self.stage.kernels.forget()
        self.stage.begin(self.rows, self.recipe)
        # Under a labelled top the lower layers are there for their features, which no likelihood judges.
        judged = self.recipe.keep_best and self.validation and self.stage.labelled == self.stages[-1].labelled
        self._best = Best(self.stage.tensors()) if judged else None

    def _begin_epoch(self) -> Pace:
        if self._between_stages:
            self._begin_stage()
        self._clock_started, self._clock_rows = time.perf_counter(), len(self.rows) - self.rows_done
        schedules = self.recipe.learning_rate, self.recipe.momentum, self.recipe.weight_decay
        self._rates.copy_(torch.tensor([schedule.at(self.epoch) for schedule in schedules], dtype=torch.float64))
        self._pace = Pace(self._rates, self._gibbs_steps(self.epoch))
        self._shuffled.members.copy_(self.rows.shuffled([self.recipe.seed, self.epochs_done]).members)
        self._cursor.fill_(self.rows_done)
        return self._pace

    def _gibbs_steps(self, epoch: int) -> int:
        return round(self.recipe.gibbs_steps.at(epoch))

    def _step_for(self, size: int, pace: Pace) -> Callable[[], None]:
        # The step must not hold `self`: the cycle collector could then free its CUDA graph during another's capture.
        stage, rows, cursor, noise = self.stage, self._shuffled, self._cursor, self._noise

        def learn() -> None:
            units = pace.rates.new_empty(size, rows.values.shape[1])
            stage.kernels.gather(rows, cursor, units)
            batch = rows.batch_of(units, rows.labels_of(rows.following(cursor, size)) if stage.labelled else None)
            stage.step(batch if batch.known is None else stage.fill_in(batch, noise), pace, noise)
            cursor.add_(size)
            noise.advance()

        if (size, pace.gibbs_steps) not in self._steps:
            # Each holds its own memory, and a ramp may go through a thousand.
            self._steps = {key: step for key, step in self._steps.items() if key[1] == pace.gibbs_steps}
            self._steps[size, pace.gibbs_steps] = stage.kernels.repeatable(learn)
        return self._steps[size, pace.gibbs_steps]

    def _end_epoch(self) -> Epoch:
        self._check_weights()  # also waits for the device, so that the clock is right
        speed = self._clock_rows / (time.perf_counter() - self._clock_started)
        stage, number, id, last = self.stage, self.epoch, self.epochs_done + 1, self.epoch == self.recipe.epochs
        parts = [self.probe, self.validation] if self.validation else [self.probe]
        training, *others = stage.measure(parts, judged=self._best is not None)
        validation = others[0] if others else None
        self.epoch_kept = id
        if self._best and validation:
            last |= self._best.judge(validation.loss, id) == self.recipe.patience
            if last:
                self._best.put_back()
                self.epoch_kept = self._best.epoch
        skipped = self.recipe.epochs - number if last else 0
        self.epochs_done, self.rows_done, self._pace = id + skipped, 0, None
        return Epoch(id, stage.name, number, last, training, validation, speed)

    def _check_weights(self) -> None:
        for name, tensor in self.stage.tensors().items():
            largest = float(tensor.abs().max())
            if not largest < (self._weight_limit if tensor.ndim == 2 else float("inf")):
                rate, momentum, decay = self._rates.tolist()
                raise Diverged(
                    f"Training diverged in epoch {self.epoch} of {self.stage.name}: {name} reached {largest:.3g}. "
                    f"Lower learning_rate (it was {rate:.3g}) or momentum ({momentum:.3g}), "
                    f"or keep weight_decay ({decay:.3g}) small but above 0."
                )
