import numpy as np
import pytest

from hypnic.engine.training.delta_rule import DeltaRule
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.dbn import up_down
from tests.engine.rig import (
    RECIPE,
    arrays,
    assert_close,
    assert_estimates,
    assert_identical,
    assert_mean_update,
    exact,
    examples,
    finish,
    update_by,
)

ROWS = 4


def experiment(backend, sizes, classes, steps, copies):
    """A function that samples one update from a batch of repeated rows, and the exact moments of a row's term."""
    (stage,) = up_down(backend.network(sizes, classes, untied=True), backend.kernels)
    values, labels = examples(ROWS, sizes[0], classes)
    rows, settings, noise = backend.rows(values, labels), backend.settings(gibbs_steps=steps), backend.noise()
    batch, expected = rows.batch_at(rows.indices.repeat(copies)), exact(stage.network).up_down(values, labels, steps)
    stage.begin(rows, RECIPE)
    return lambda: update_by(lambda: stage.step(batch, settings, noise), stage.network), expected


@pytest.mark.parametrize("sizes", [[5, 4, 3], [5, 4, 3, 4], [3, 1, 1, 2]], ids=str)
@pytest.mark.parametrize("classes", [0, 3], ids=["unlabelled", "labelled"])
@pytest.mark.parametrize("steps", [1, 3])
def test_mean_update_matches_its_exact_expectation(any_backend, sizes, classes, steps):
    update, expected = experiment(any_backend, sizes, classes, steps, copies=10_000)
    assert_mean_update(update(), expected, ROWS * 10_000)


def test_updates_vary_as_little_as_predicted_probabilities_allow(backend):
    """Sampling a prediction leaves the mean update right, and shows only in its variance."""
    update, expected = experiment(backend, [5, 4, 3, 4], 3, steps=1, copies=100)
    updates = [update() for _ in range(200)]
    for name, (mean, variance) in expected.items():
        # Each update is nearly normal, so its squared standard score has mean 1 and variance 2.
        squares = np.mean([(each[name] - mean) ** 2 for each in updates], 0) * ROWS * 100 / variance
        assert_estimates(squares, np.ones_like(mean), 2, len(updates), name)


def test_delta_rule_follows_the_formula_exactly(backend):
    network = backend.network([5, 4])
    rule, weight_velocity, bias_velocity = DeltaRule(backend.kernels, network.rbm.up), 0, 0
    for rows, rate, momentum, decay in [(6, 0.3, 0.5, 0.1), (1, 0.1, 0.9, 0.2), (3, 0.2, 0.7, 0.3)]:
        layer, inputs, targets = exact(network).top, examples(rows, 5)[0], examples(rows, 4, seed=1)[0]

        rule.step(
            backend.tensor(inputs), backend.tensor(targets), backend.tensor([rate, momentum, decay]), backend.noise()
        )

        errors = targets - layer.mean_up(inputs)
        weight_velocity = momentum * weight_velocity + rate * (inputs.T @ errors / rows - decay * layer.weight)
        bias_velocity = momentum * bias_velocity + rate * errors.mean(0)
        assert_close(network.rbm.weight, layer.weight + weight_velocity)
        assert_close(network.rbm.hidden_bias, layer.hidden_bias + bias_velocity)


@pytest.mark.parametrize("untied", [False, True], ids=["pretrained", "already fine-tuned"])
def test_fine_tuning_starts_from_every_weight_and_bias_it_is_given(backend, untied):
    network = backend.network([5, 4, 3, 4], 3, untied=untied)
    expected = arrays(network.tensors())
    for layer in exact(network).directed:
        expected[layer.name + "generative_weight"] = layer.generative_weight
    rows = backend.rows(*examples(6, 5, 3))
    training = backend.training(up_down, network, rows, learning_rate=Schedule({1: 0}), centering=True)

    finish(training)

    assert_identical(arrays(training.network.tensors()), expected)


@pytest.mark.parametrize("sizes", [[5, 4], [1, 4], [5, 1], [1, 1]], ids=str)
def test_untied_weights_are_copies(backend, sizes):
    layer = backend.network(sizes).rbm.untied()
    recognition = layer.up.weight.clone()

    layer.down.weight.add_(1)

    assert_identical(layer.up.weight, recognition)
    assert_identical(layer.down.weight, recognition.T + 1)
