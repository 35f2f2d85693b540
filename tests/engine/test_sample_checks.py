import numpy as np
import pytest
import torch

from hypnic.engine.evaluation.sample_checks import SampleChecks

COUNT = 400


class Planted:
    """A sampler whose samples are given."""

    usual_steps, cluster_labels = 1, np.arange(COUNT) % 2

    def __init__(self, backend, rows):
        self.rows = backend.tensor(rows)

    def starts(self, count, label, seed):
        return np.arange(count)[:, None].repeat(2, 1)

    def draw(self, starts, steps, as_means):
        yield
        return self.rows[torch.from_numpy(starts[:, 0])]


def real(seed):
    """Two classes, in turn, that are far apart."""
    return np.random.default_rng(seed).random((COUNT, 8)) * 0.3 + 0.7 * Planted.cluster_labels[:, None]


def checked(backend, samples):
    held_out, training = (backend.rows(real(seed), Planted.cluster_labels) for seed in (0, 1))
    checks = SampleChecks(Planted(backend, samples), COUNT, 0, held_out, training, 8, has_ink=True)
    for task in checks.tasks:
        for index in range(task.steps):
            task.step(index)
    return checks.result()


def test_fresh_rows_from_the_same_source_pass_every_check(backend):
    result = checked(backend, real(2))
    assert (result.count, result.read_as_asked, result.real_rows_read_right, result.distinct) == (COUNT, 1, 1, 1)
    ratios = [*result.class_ratios, result.ink_ratio, result.variety, result.training_distance_ratio]
    assert ratios == pytest.approx([1] * 5, abs=0.05)
    assert result.nearer_to_training == pytest.approx(0.5, abs=0.1)
    assert result.column_mean_error < 0.02


def test_copies_of_training_rows_are_found_out(backend):
    result = checked(backend, real(1))
    assert (result.nearer_to_training, result.training_distance_ratio) == (1, 0)


def test_a_sampler_stuck_on_one_row_is_found_out(backend):
    result = checked(backend, real(2)[[1] * COUNT])
    assert (result.read_as_asked, result.distinct, result.variety) == (0.5, 1 / COUNT, 0)
    assert result.class_ratios == pytest.approx((0, 2))
    assert result.ink_ratio == pytest.approx(real(2)[1].mean() / real(0).mean(), rel=1e-4)
