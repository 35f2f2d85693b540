"""Which rows and settings each step is given."""

import numpy as np
import pytest
import torch

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.dbn import Greedy
from tests.engine.rig import Backend, assert_close, finish


class Recorder(Greedy):
    def begin(self, rows, recipe):
        super().begin(rows, recipe)
        self.batches, self.settings, self.numbers = [], [], []

    def step(self, batch, settings, noise):
        self.batches.append(batch)
        self.settings.append([*settings.rates.tolist(), settings.gibbs_steps])
        self.numbers.append(noise.draw().uniform(1, 1).item())


def record(**settings):
    """Two stages on the even rows of twenty, where row i is labelled i and holds i / 32."""
    backend = Backend(Kernels(), torch.device("cpu"))
    rows = backend.rows(np.arange(20)[:, None] / 32, np.arange(20)).subset(torch.arange(0, 20, 2))

    def recorders(network, kernels):
        return [Recorder(network, kernels, fresh=True) for _ in range(2)]

    training = backend.training(recorders, backend.network([1, 2], 20), rows, **settings)
    finish(training)
    return training.stages


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (Schedule({1: 7}), [7, 7, 7, 7, 7, 7]),
        (Schedule({5: 10, 1: 3, 3: 6}), [3, 3, 6, 6, 10, 10]),
        (Schedule({5: 0, 1: 3, 2: 3}, ramp=True), [3, 3, 2, 1, 0, 0]),
    ],
    ids=["constant", "steps", "ramp"],
)
def test_a_schedule_holds_or_ramps_between_its_points(schedule, expected):
    assert [schedule.at(epoch) for epoch in range(1, 7)] == pytest.approx(expected)


def test_every_schedule_advances_by_epoch_and_starts_again_with_each_stage():
    stages = record(
        epochs=3,
        learning_rate=Schedule({1: 0.2, 3: 0}, ramp=True),
        momentum=Schedule({1: 0.5, 3: 0.9}),
        weight_decay=Schedule({1: 0.01, 2: 0.02}),
        gibbs_steps=Schedule({1: 3, 2: 6, 3: 10}),
    )
    for stage in stages:
        assert_close(stage.settings, np.repeat([[0.2, 0.5, 0.01, 3], [0.1, 0.5, 0.02, 6], [0, 0.9, 0.02, 10]], 3, 0))


def test_each_epoch_shows_every_row_once_with_its_own_label_in_a_new_order():
    batches = [batch for seed in (0, 1) for stage in record(seed=seed) for batch in stage.batches]
    values, labels = (torch.cat(part) for part in zip(*(batch[:2] for batch in batches), strict=True))
    orders = labels.reshape(8, 10).tolist()

    assert [len(batch.units) for batch in batches] == [4, 4, 2] * 8
    assert torch.equal(values[:, 0] * 32, labels.float())
    assert all(sorted(order) == list(range(0, 20, 2)) for order in orders)
    assert len(set(map(tuple, orders))) == 8


def test_every_step_of_every_seed_draws_new_numbers():
    numbers = [number for seed in (0, 1) for stage in record(seed=seed) for number in stage.numbers]
    assert len(set(numbers)) == len(numbers) == 24
