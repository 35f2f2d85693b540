"""Logistic units, Gaussian units and softmax groups in one layer; and rows with gaps or weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hypnic.engine import stepping
from hypnic.engine.backend import serving_kernels
from hypnic.engine.chains.clusters import find_clusters
from hypnic.engine.chains.conditional import ConditionalChains
from hypnic.engine.evaluation.likelihood import LikelihoodOptions
from hypnic.engine.evaluation.run import Evaluation
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.dbn import DBN
from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.inference.calls import Inference
from hypnic.engine.inference.sampling import Sampler
from hypnic.engine.rows import Batch
from hypnic.engine.training.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.dbn import pretraining, up_down
from hypnic.engine.training.stages.wake_sleep import WakeSleep
from hypnic.engine.units.units import Units
from tests.engine import mixed
from tests.engine.rig import (
    array,
    arrays,
    assert_close,
    assert_estimates,
    assert_identical,
    finetuning,
    finish,
    update_by,
)

NAN = np.nan
GAPPED = np.array([[1, NAN, NAN, 0, 0, 1, NAN, NAN], [NAN, 0, 1.5, NAN, NAN, NAN, 0, 1]])

any_shape = pytest.mark.parametrize("shape", mixed.SHAPES)


def assert_drawn_from(samples, distribution):
    values = mixed.features(mixed.STATES)
    mean = distribution @ values
    variance = (distribution @ values**2 - mean**2).clip(0)
    assert_estimates(mixed.features(array(samples)).mean(0), mean, variance, len(samples))


def evaluated(backend, network, rows, effort):
    work = Evaluation(backend.kernels, network, None, None, rows, effort)
    while not work.finished:
        work.step()
    return work


def gapped(backend, rows):
    return Batch.with_guesses(backend.tensor(rows), backend.tensor(np.full(mixed.UNITS, 0.5)))


@any_shape
def test_samples_follow_the_exact_distribution(backend, shape):
    network = mixed.network(backend, shape)
    sampler, label = Sampler(backend.kernels, network, None), 1 if network.classes else None
    samples = stepping.finish(sampler.draw(sampler.starts(10_000, label, 0), 20, as_means=0))
    assert_drawn_from(samples, mixed.distribution(network, label))


@any_shape
@pytest.mark.parametrize("enumerate", [True, False])
def test_the_likelihood_is_the_exact_density(backend, shape, enumerate):
    network, rows = mixed.network(backend, shape), mixed.rows(9)
    result = evaluated(
        backend, network, backend.rows(rows), LikelihoodOptions(300, 100, 3000, 0, enumerate)
    ).likelihood.result()
    truth = np.log(mixed.distribution(network)[mixed.places(rows)] / mixed.SPACING).mean()
    if result.nature == "bound":
        assert result.interval[1] < truth
    else:
        assert result.log_likelihood == pytest.approx(truth, abs=1e-4 if enumerate else 0.05)


def test_a_long_chains_mean_update_is_the_gradient_of_the_likelihood(backend):
    network, rows, copies = mixed.network(backend, "rbm"), mixed.rows(4), 10_000
    rule, batch = ContrastiveDivergence(backend.kernels, network.rbm), backend.tensor(rows.repeat(copies, 0))
    tensors, places, hidden = arrays(network.tensors()), mixed.places(rows), mixed.reference.states(3)

    update = update_by(lambda: rule.step(batch, None, backend.settings(0.1, gibbs_steps=15), backend.noise()), network)

    def likelihood():
        odds = np.exp(mixed.scores(tensors)[:, 0]) @ np.exp(hidden @ tensors["layers.0.hidden_bias"])
        return np.log(odds[places] / odds.sum()).mean()

    before = likelihood()
    for name, tensor in tensors.items():
        for place in np.ndindex(tensor.shape):
            tensor[place] += 1e-6
            assert update[name][place] / 0.1 == pytest.approx((likelihood() - before) / 1e-6, abs=0.02), name
            tensor[place] -= 1e-6


@any_shape
@pytest.mark.parametrize("row", GAPPED, ids=["real free", "real known"])
def test_clamped_chains_reach_the_exact_conditional_distribution(backend, shape, row):
    network = mixed.network(backend, shape)
    chains = ConditionalChains(backend.kernels, network, gapped(backend, row[None].repeat(2000, 0)), backend.noise())
    stepping.finish(chains.run(200 if network.directed else 30))
    assert_drawn_from(chains.visible.states, mixed.given(mixed.distribution(network), row))


@any_shape
def test_imputing_gives_the_exact_conditional_means(backend, shape):
    network, rows = mixed.network(backend, shape), GAPPED.repeat(15, 0).astype(np.float32)
    means = array(stepping.finish(Inference(network, None, None, serving_kernels).impute(rows, 200, 0)))
    expected = [mixed.given(mixed.distribution(network), row) @ mixed.STATES for row in GAPPED]
    assert means.reshape(2, 15, -1).mean(1) == pytest.approx(np.array(expected), abs=0.03)


def two_kinds_of_row(count, seed=0):
    """One hidden cause sets every column, and the real one is ±0.95 give or take 0.3."""
    random = np.random.default_rng(seed)
    cause = random.integers(2, size=count)
    real = 1.9 * cause - 0.95 + random.normal(0, 0.3, count)
    return np.column_stack([cause, 1 - cause, real, np.eye(3)[2 * cause], np.eye(2)[cause]]), cause


def stages_of(algorithm, backend, classes=0):
    if algorithm == "wake-sleep":
        machine = Helmholtz.random(Architecture(mixed.visible_units(), [Units.binary(6)]), 0, backend.device)
        return (lambda network, kernels: [WakeSleep(network, kernels, 2, fresh=True)]), machine
    hidden = [Units.binary(8)] * (1 if algorithm == "rbm" else 2)
    network = DBN.random(Architecture(mixed.visible_units(), hidden, classes), 0, backend.device)
    return {"up-down": up_down, "finetune": finetuning}.get(algorithm, pretraining), network


@pytest.mark.parametrize("algorithm", ["rbm", "up-down", "wake-sleep"])
def test_rows_with_a_third_of_their_cells_missing_teach_the_whole_distribution(backend, algorithm):
    values, _ = two_kinds_of_row(500)
    values[(np.random.default_rng(1).random((500, 5)) < 0.3).repeat([1, 1, 1, 3, 2], 1)] = NAN
    rows, rate = backend.rows(values).with_gaps(), Schedule({1: 0.1, 41: 0}, ramp=True)
    settings = {"epochs": 40, "batch_size": 50, "learning_rate": rate, "weight_decay": Schedule({1: 1e-4})}
    stages, network = stages_of("dbn" if algorithm == "up-down" else algorithm, backend)
    for each in [stages, up_down][: 1 + (algorithm == "up-down")]:
        finish(training := backend.training(each, network, rows, centering=True, **settings))
        network = training.network

    starts = find_clusters(backend.kernels, network, rows) if isinstance(network, DBN) else None
    sampler = Sampler(backend.kernels, network, starts)
    drawn = array(stepping.finish(sampler.draw(sampler.starts(1000, None, 0), 20, as_means=0)))

    for cause, expected in enumerate([[-0.95, 1, 0, 0, 1, 0], [0.95, 0, 0, 1, 0, 1]]):
        others = drawn[(drawn[:, 0] == cause) & (drawn[:, 1] != cause), 2:]
        assert len(others) > 200
        assert others.mean(0) == pytest.approx(expected, abs=0.2)
        assert others[:, 0].std() < 0.65  # a precision that had not been learned would leave 1


@pytest.mark.parametrize("algorithm", ["rbm", "dbn", "up-down", "wake-sleep", "finetune"])
def test_a_run_with_gaps_and_weights_resumes_bit_for_bit(backend, algorithm):
    values, labels = two_kinds_of_row(22)
    values[::3, 1:6] = NAN
    rows = replace(backend.rows(values, labels), weights=backend.tensor(np.arange(22) % 3 + 1)).with_gaps()
    whole, broken, resumed = (backend.training(*stages_of(algorithm, backend, 2), rows) for _ in range(3))
    finish(whole)
    for _ in range(4):
        broken.step()
    resumed.restore(broken.state())
    finish(resumed)
    assert_identical(resumed.state(), whole.state())


def test_an_epoch_shows_each_row_as_often_as_its_weight_says(backend):
    weights = np.array([0.1, 0.4, 1, 1, 1, 2.5, 0.5, 1.5])
    rows = replace(backend.rows(np.zeros((8, 1))), weights=backend.tensor(weights * 7))
    counts = np.array([torch.bincount(rows.shuffled([0, epoch]).indices, minlength=8).tolist() for epoch in range(500)])
    assert (np.abs(counts - weights) < 1).all()
    assert_estimates(counts.mean(0), weights, 0.25, len(counts))


def test_a_weight_of_three_counts_in_an_evaluation_as_three_rows_do(backend):
    network, values, effort = mixed.network(backend, "rbm"), mixed.rows(4), LikelihoodOptions(2, 1, 2, 0)
    weighted = evaluated(backend, network, replace(backend.rows(values), weights=backend.tensor([3, 1, 1, 1])), effort)
    repeated = evaluated(backend, network, backend.rows(values[[0, 0, 0, 1, 2, 3]]), effort)
    assert_close(*([*work.fit()[:2], work.likelihood.result().log_likelihood] for work in (weighted, repeated)))


def test_rows_with_gaps_get_no_likelihood_but_all_the_rest(backend):
    work = evaluated(
        backend, mixed.network(backend, "dbn"), backend.rows(GAPPED).with_gaps(), LikelihoodOptions(2, 1, 2, 0)
    )
    assert work.likelihood is None
    assert np.isfinite(work.fit()[:2]).all()
