"""A training run that advances one batch at a time, and can be saved and restored between any two."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import torch
from torch import Tensor

from hypnic.engine.evaluation.metrics import Fit
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Step
from hypnic.engine.noise import Noise
from hypnic.engine.rows import RowSet
from hypnic.engine.stepping import Resumable
from hypnic.engine.training.best import BestEpoch
from hypnic.engine.training.recipe import Recipe, StepSettings
from hypnic.engine.training.stages.stage import Stage
from hypnic.errors import Diverged

# Training metrics are measured on a tenth of the rows, within these limits.
FEWEST_PROBE_ROWS = 500
MOST_PROBE_ROWS = 2000
WEIGHT_LIMIT = 100  # one such weight fixes a unit's state whatever its other inputs say, though an import may have them


@dataclass(frozen=True)
class Epoch:
    id: int  # counted over all stages, with those that early stopping skipped
    stage: str
    number: int  # within its stage
    ends_stage: bool
    training: Fit
    validation: Fit | None
    rows_per_second: float


class Training(Resumable):
    def __init__(self, stages: Sequence[Stage], recipe: Recipe, rows: RowSet, validation: RowSet | None = None) -> None:
        self.stages = stages
        self.recipe = recipe
        self.rows = rows
        self.validation = validation
        self.probe = rows.at_most(min(max(len(rows) // 10, FEWEST_PROBE_ROWS), MOST_PROBE_ROWS))

        self.epochs_done = 0  # over all stages
        self.rows_done = 0  # in this epoch
        self.epoch_kept = 0  # the id of the one whose weights the latest stage has
        self._best: BestEpoch | None = None
        self._settings: StepSettings | None = None  # until the epoch has begun

        # A recorded step reads these, so they change only in place.
        self._noise = Noise(recipe.seed, rows.values.device)
        self._rates = self.network.layers[0].weight.new_zeros(len(recipe.rates_at(1)))
        self._shuffled = replace(rows, indices=rows.indices.clone())
        self._cursor = rows.indices.new_zeros(1)  # `rows_done`, for the device
        self._recorded: dict[tuple[int, int], Step] = {}  # by batch size and Gibbs steps

        weights = [tensor for stage in stages for tensor in stage.tensors().values() if tensor.ndim == 2]
        self._weight_limit = max(WEIGHT_LIMIT, *(2 * float(weight.abs().max()) for weight in weights))
        epochs = range(1, recipe.epochs + 1)
        costs = (stage.cost(recipe.gibbs_steps_at(epoch)) for stage in stages for epoch in epochs)
        self._cost_before = [0, *accumulate(costs)]  # each epoch

    @property
    def network(self) -> Network:
        return self.stages[-1].network

    @property
    def finished(self) -> bool:
        return self.epochs_done == len(self.stages) * self.recipe.epochs

    @property
    def stage(self) -> Stage:
        """The stage of the next step, or the last stage once there is none."""
        return self.stages[-1] if self.finished else self.stages[self.epochs_done // self.recipe.epochs]

    @property
    def latest_stage(self) -> Stage:
        """The stage of the last step, or the first stage until there is one."""
        if self._between_stages and self.epochs_done:
            return self.stages[self.epochs_done // self.recipe.epochs - 1]
        return self.stage

    @property
    def epoch(self) -> int:
        """The epoch of the next step within its stage, from 1."""
        return self.recipe.epochs if self.finished else self.epochs_done % self.recipe.epochs + 1

    @property
    def fraction_done(self) -> float:
        if self.finished:
            return 1.0
        before = self._cost_before[self.epochs_done]
        epoch_cost = self._cost_before[self.epochs_done + 1] - before
        return (before + epoch_cost * self.rows_done / len(self.rows)) / self._cost_before[-1]

    def step(self, seconds: float = 0) -> Epoch | None:
        """Learn from one batch, and more while the time lasts. The epoch's end stops it, and gives its metrics."""
        settings = self._settings or self._begin_epoch()
        deadline = time.perf_counter() + seconds
        rows = len(self.rows)
        size = min(self.recipe.batch_size, rows - self.rows_done)
        learn = self._recorded_step(size, settings)
        while self.rows_done + size <= rows:
            learn()
            self.rows_done += size
            if time.perf_counter() >= deadline:
                break
        return self._end_epoch() if self.rows_done == rows else None

    def state(self) -> dict[str, Tensor]:
        """Return what a checkpoint holds. Later stages' layers are left out, since the seed makes them again."""
        position = torch.tensor([self.epochs_done, self.rows_done, self.epoch_kept])
        state = {"position": position, "noise": self._noise.counter} | self.latest_stage.tensors()
        if not self._between_stages:
            state |= self.stage.state()
            if self._best:
                state |= self._best.state()
        return state

    def _go_to(self, position: list[int]) -> None:
        self.epochs_done, self.rows_done, self.epoch_kept = position
        self._settings = None
        if not self._between_stages:
            self._begin_stage()

    @property
    def _between_stages(self) -> bool:
        return self.rows_done == 0 and self.epochs_done % self.recipe.epochs == 0

    def _begin_stage(self) -> None:
        stage = self.stage
        self._recorded.clear()
        stage.kernels.forget()
        stage.begin(self.rows, self.recipe)
        # Under a labelled top the lower layers are there for their features, which no likelihood judges.
        judges = self.validation.labelled() if self.validation and stage.labelled else self.validation
        has_loss = judges and stage.labelled == self.stages[-1].labelled
        self._best = BestEpoch(stage.tensors()) if self.recipe.keep_best and has_loss else None

    def _begin_epoch(self) -> StepSettings:
        if self._between_stages:
            self._begin_stage()
        self._clock_started = time.perf_counter()
        self._clocked_rows = len(self.rows) - self.rows_done
        self._rates.copy_(torch.tensor(self.recipe.rates_at(self.epoch), dtype=torch.float64))
        self._shuffled.indices.copy_(self.rows.shuffled([self.recipe.seed, self.epochs_done]).indices)
        self._cursor.fill_(self.rows_done)
        self._settings = StepSettings(self._rates, self.recipe.gibbs_steps_at(self.epoch))
        return self._settings

    def _recorded_step(self, size: int, settings: StepSettings) -> Step:
        key = size, settings.gibbs_steps
        if key not in self._recorded:
            # Each holds its own memory, and a ramp may go through a thousand.
            self._recorded = {old: step for old, step in self._recorded.items() if old[1] == settings.gibbs_steps}
            step = _batch_step(self.stage, self._shuffled, self._cursor, size, settings, self._noise)
            self._recorded[key] = self.stage.kernels.repeatable(step)
        return self._recorded[key]

    def _end_epoch(self) -> Epoch:
        self._check_weights()  # also waits for the device, so that the clock is right
        speed = self._clocked_rows / (time.perf_counter() - self._clock_started)
        row_sets = [self.probe, self.validation] if self.validation else [self.probe]
        fits = self.stage.measure(row_sets, with_loss=self._best is not None)
        validation = fits[1] if self.validation else None

        id = self.epochs_done + 1
        self.epoch_kept = id
        ends_stage = self.epoch == self.recipe.epochs
        if self._best and validation:
            epochs_without_gain = self._best.consider(validation.loss, id)
            ends_stage = ends_stage or epochs_without_gain == self.recipe.patience
            if ends_stage:
                self._best.put_back()
                self.epoch_kept = self._best.epoch
        epoch = Epoch(id, self.stage.name, self.epoch, ends_stage, fits[0], validation, speed)

        skipped = self.recipe.epochs - self.epoch if ends_stage else 0
        self.epochs_done = id + skipped
        self.rows_done = 0
        self._settings = None
        return epoch

    def _check_weights(self) -> None:
        for name, tensor in self.stage.tensors().items():
            largest = float(tensor.abs().max())
            limit = self._weight_limit if tensor.ndim == 2 else math.inf
            if not largest < limit:  # so that NaN fails too
                rate, momentum, decay = self._rates.tolist()
                raise Diverged(
                    f"Training diverged in epoch {self.epoch} of {self.stage.name}: {name} reached {largest:.3g}. "
                    f"Lower learning_rate (it was {rate:.3g}) or momentum ({momentum:.3g}), "
                    f"or keep weight_decay ({decay:.3g}) small but above 0."
                )


def _batch_step(stage: Stage, rows: RowSet, cursor: Tensor, size: int, settings: StepSettings, noise: Noise) -> Step:
    """Return a step that learns from the rows at the cursor, and moves it on.

    It must not hold the run: the cycle collector could then free its CUDA graph during another's capture.
    """

    def step() -> None:
        units = settings.rates.new_empty(size, rows.width)
        stage.kernels.gather(rows, cursor, units)
        labels = rows.labels_at(rows.indices_from(cursor, size)) if stage.labelled else None
        batch = rows.as_batch(units, labels)
        if stage.labelled and rows.partly_labelled:
            batch = stage.fill_labels(batch, noise)
        batch = stage.fill_gaps(batch, noise)
        stage.step(batch, settings, noise)
        cursor.add_(size)
        noise.advance()

    return step
