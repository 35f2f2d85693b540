from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from hypnic.engine.evaluation.marginal import Marginal
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.wake_sleep import WakeSleep
from hypnic.engine.units.connection import no_inputs
from tests.engine.rig import RECIPE, array, assert_close, assert_estimates, exact, finish, update_by

ROWS, COPIES = np.array([[0, 1, 1], [1, 0, 0], [1, 1, 1], [0, 1, 1]], float), 20_000


def one_update(backend, network, samples, copies=5, **settings):
    stage, rows = WakeSleep(network, backend.kernels, samples, fresh=False), backend.rows(ROWS)
    stage.begin(rows, replace(RECIPE, **settings))
    batch = rows.batch_at(rows.indices.repeat(copies))
    return update_by(lambda: stage.step(batch, backend.settings(), backend.noise()), network), stage


@pytest.mark.parametrize("sizes", [[3, 3], [3, 2, 1], [3, 1, 2, 1]], ids=str)
@pytest.mark.parametrize("samples", [1, 3])
def test_mean_update_matches_its_exact_expectation(any_backend, sizes, samples):
    network = any_backend.helmholtz(sizes)
    expected, (update, _) = exact(network).wake_sleep(ROWS, samples), one_update(any_backend, network, samples, COPIES)

    assert update.keys() == expected.keys()
    for name, mean in expected.items():
        assert_estimates(update[name], mean, 0.5, len(ROWS) * COPIES, name)  # two terms, each of a variance under ¼


@pytest.mark.parametrize("samples", [1, 3])
def test_centering_takes_the_centre_from_the_inputs_and_corrects_the_bias(backend, samples):
    network = backend.helmholtz([3, 2, 1])
    plain, _ = one_update(backend, network, samples)
    centred, stage = one_update(backend, network, samples, centering=True)

    for rules, weight, bias in (
        (stage.recognition, "weight", "hidden_bias"),
        (stage.generative, "generative_weight", "visible_bias"),
    ):
        for depth in range(2):
            centre, names = array(rules[depth].centres.inputs), (f"layers.{depth}.{weight}", f"layers.{depth}.{bias}")
            slope = plain[names[0]] - np.outer(centre, plain[names[1]])
            assert ((centre > 0) & (centre < 1)).all()
            assert_close(centred[names[0]], slope)
            assert_close(centred[names[1]], plain[names[1]] - centre @ slope)


@pytest.mark.parametrize("samples", [1, 5])
def test_it_learns_the_bars(any_backend, samples):
    """Each image has bars of one direction, each there or not. Independent pixels would cost 11.1 nats."""
    across = np.array(list(product((0.0, 1.0), repeat=4)))[:, :, None].repeat(4, 2)
    images = np.concatenate([across, across.swapaxes(1, 2)]).reshape(32, 16)
    network = Helmholtz.random(Architecture.binary(16, [16, 4]), 0, any_backend.device)
    settings = {"epochs": 10, "batch_size": 32, "momentum": Schedule({1: 0.9}), "weight_decay": Schedule({1: 0})}
    rate = Schedule({1: 0.2, 11: 0}, ramp=True)

    def stages(network, kernels):
        return [WakeSleep(network, kernels, samples, fresh=True)]

    finish(
        any_backend.training(stages, network, any_backend.rows(images.repeat(400, 0)), learning_rate=rate, **settings)
    )

    kernels, entropy = any_backend.kernels.exact, np.log(32) - np.log(2) / 8
    assert entropy < -Marginal.of(kernels, network).scores(any_backend.tensor(images)).mean() < entropy + 0.75
    noise = any_backend.noise()
    features = kernels.activate(no_inputs(1000, network.prior), network.top_connection, noise).states
    dreams = array(network.generate(kernels, features, noise)[0]).round()
    assert (dreams[:, None] == images).all(2).any(1).mean() > 0.7


def test_its_answers_come_from_a_pass_of_probabilities(backend):
    network, rows = backend.helmholtz([3, 2, 2]), backend.tensor(ROWS)
    (first, second), prior = exact(network).directed, array(network.prior.sigmoid())
    lower = first.mean_up(ROWS)
    upper = second.mean_up(lower)

    def cost(states, probabilities):
        return -(states * np.log(probabilities) + (1 - states) * np.log1p(-probabilities)).sum(1)

    posterior = network.posterior(backend.kernels, rows)
    sending = cost(upper, prior) + cost(lower, second.mean_down(upper)) + cost(ROWS, first.mean_down(lower))
    assert_close(posterior.free_energy(), sending - cost(lower, lower) - cost(upper, upper))
    assert_close(posterior.hidden(), upper)
    assert_close(network.decode(backend.kernels, posterior.hidden()), first.mean_down(second.mean_down(upper)))
