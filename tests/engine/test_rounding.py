"""Kernels that round their products stay within the error that 8 bits allow, and are right on average."""

import numpy as np
import pytest
import torch

from hypnic.engine.evaluation.metrics import measure
from hypnic.engine.kernels.cpu.products import BYTE_ONE
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Centres, Statistics
from hypnic.engine.optimisers import Momentum
from hypnic.engine.units.connection import Connection
from tests.engine.rig import array, assert_close, assert_estimates

# rows, inputs, units
SHAPES = [(1, 1, 1), (7, 1, 5), (6, 11, 1), (67, 203, 131), (300, 65, 64), (5, 1031, 129)]

any_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def logits_of(backend, inputs, weight):
    probabilities = backend.kernels.activate(inputs, Connection.binary(weight, torch.zeros_like(weight[0]))).means
    return array(probabilities.double().logit())


def gradient_of(backend, statistics, seed=0):
    inputs, outputs = statistics[:2]
    weight = Momentum(inputs.new_zeros(inputs.shape[1], outputs.shape[1]))
    backend.kernels.update_weight(weight, statistics, backend.settings().rates, backend.noise(seed))
    return array(weight.value)


def exact_gradient(statistics):
    inputs, outputs, shares = map(array, statistics[:3])
    input_centre, output_centre = map(array, statistics.centres) if statistics.centres else (0, 0)
    return (inputs - input_centre).T @ ((outputs - output_centre) * shares[:, None])


def random_statistics(backend, shape, *, centred=False):
    random, (rows, below, units) = np.random.default_rng(shape), shape
    centres = Centres(backend.tensor(random.random(below)), backend.tensor(random.random(units))) if centred else None
    factors = random.random((rows, below)), random.random((rows, units)), random.choice([-1, 1], rows) / rows
    return Statistics(*map(backend.tensor, factors), centres)


@any_shape
@pytest.mark.parametrize("grey", [False, True], ids=["binary", "grey"])
@pytest.mark.parametrize("transposed", [False, True], ids=["up", "down"])
def test_a_logit_is_off_by_a_hundredth_of_the_size_of_its_terms_at_most(any_backend, shape, grey, transposed):
    random, (rows, below, units) = np.random.default_rng(shape), shape
    inputs = random.random((rows, below)) if grey else random.random((rows, below)) < 0.3
    weight = any_backend.tensor(random.uniform(-1, 1, (below, units)) / below**0.5)

    logits = logits_of(any_backend, any_backend.tensor(inputs), weight.T.contiguous().T if transposed else weight)

    assert np.abs(logits - inputs @ array(weight)).max() < 0.01


@pytest.mark.parametrize("transposed", [False, True], ids=["up", "down"])
def test_a_huge_weight_coarsens_no_other_units_weights_and_few_of_its_own(any_backend, transposed):
    random = np.random.default_rng(0)
    inputs, weight = np.eye(200), random.normal(0, 0.01, (200, 70))
    weight[3, 5] = 90
    stored = any_backend.tensor(weight.T.copy()).T if transposed else any_backend.tensor(weight)

    coarse = np.abs(logits_of(any_backend, any_backend.tensor(inputs), stored) - weight) > 2e-4

    assert not np.delete(coarse, 5, axis=1).any()
    assert coarse.sum() <= 64


@any_shape
@pytest.mark.parametrize("centred", [False, True], ids=["uncentred", "centred"])
def test_the_gradient_is_close_and_its_rounding_has_no_bias(any_backend, shape, centred):
    statistics, draws = random_statistics(any_backend, shape, centred=centred), 200
    gradients, exact = (
        np.array([gradient_of(any_backend, statistics, seed) for seed in range(draws)]),
        exact_gradient(statistics),
    )

    bound = 1 / 127 / shape[0] ** 0.5  # on the standard deviation of one draw
    assert np.abs(gradients - exact).max() < 3 * bound
    assert_estimates(gradients.mean(0), exact, np.full(exact.shape, bound**2 / 2), draws)


def test_a_unit_that_is_seldom_on_keeps_its_small_gradient(any_backend):
    """Rounding to the nearest byte would make each of these inputs and outputs 0."""
    inputs, outputs = np.full((20_000, 2), 0.001), np.full((20_000, 2), 0.001)
    inputs[:, 0], outputs[0, 0], outputs[:, 1] = 1, 1, 1
    statistics = Statistics(*map(any_backend.tensor, (inputs, outputs, np.full(20_000, 1 / 20_000))))

    assert gradient_of(any_backend, statistics) == pytest.approx(exact_gradient(statistics), rel=0.1, abs=5e-7)


def test_the_largest_batch_and_the_widest_layer_overflow_no_sum(any_backend):
    count = 200_000
    ones, small = any_backend.tensor(np.ones((count, 1))), any_backend.tensor(np.full(count, 1 / count))

    assert gradient_of(any_backend, Statistics(ones, ones, small)) == pytest.approx(1, rel=2e-3)
    assert logits_of(any_backend, ones.T, small[:, None]) == pytest.approx(1, rel=2e-3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("grey_cell", [None, 0, 1, 2, 3])
def test_the_largest_integers_saturate_no_sum(integer_backend, sign, grey_cell):
    """Each weight is the largest of its tile. Inputs of 1 lie side by side, in quads that are binary or are not."""
    inputs = np.ones((5, 512))
    if grey_cell is not None:
        inputs[:, grey_cell::4] = 0.5
    expected = sign * inputs.sum(1, keepdims=True)
    signs, kernels = np.full((512, 70), sign), integer_backend.kernels
    error = 0 if grey_cell is None else 128 * 0.5 / 255  # one half is a whole number with AVX2, but not with VNNI
    close = pytest.approx(expected.repeat(70, 1), abs=error + 1e-3)

    for weight in integer_backend.tensor(signs), integer_backend.tensor(signs.T.copy()).T:
        for each in kernels, kernels.finer:
            assert array(each.logits(integer_backend.tensor(inputs), weight, torch.zeros(70))) == close
    assert (
        gradient_of(integer_backend, Statistics(*map(integer_backend.tensor, (inputs.T, signs, np.ones(512))))) == close
    )


@pytest.mark.parametrize("seed", range(10))
def test_products_of_whole_bytes_are_exact_for_any_mix_of_blank_binary_and_grey_inputs(integer_backend, seed):
    random = np.random.default_rng(seed)
    rows, below, units = random.integers(1, 300, 3)
    cells = random.choice([0, BYTE_ONE, 1, BYTE_ONE - 1], (rows, below), p=random.dirichlet([3, 2, 0.3, 0.3]))
    weight = random.integers(-127, 128, (below, units))
    weight[::64] = 127  # so that each tile's step is 1

    logits = integer_backend.kernels.logits(*map(integer_backend.tensor, (cells / BYTE_ONE, weight, np.zeros(units))))

    assert np.array_equal((array(logits) * BYTE_ONE).round(), cells @ weight)


@any_shape
def test_both_directions_activate_with_the_weights_that_an_update_left(any_backend, shape):
    statistics, kernels = random_statistics(any_backend, shape), any_backend.kernels
    weight = Momentum(any_backend.tensor(np.zeros(shape[1:])))
    ways = (statistics.inputs, weight.value), (statistics.outputs, weight.value.T)
    for inputs, way in ways:
        assert not logits_of(any_backend, inputs, way).any()

    kernels.update_weight(weight, statistics, any_backend.settings(rate=3 / max(shape[1:])).rates, any_backend.noise())

    for inputs, way in ways:
        assert_close(logits_of(any_backend, inputs, way), logits_of(any_backend, inputs, way.clone()))


def test_scores_never_use_rounded_products(any_backend):
    network, rows = any_backend.network([70, 9, 8], 3), any_backend.rows(np.random.default_rng(0).random((5, 70)))
    assert_close(*(measure(each, network, rows).free_energy for each in (any_backend.kernels, Kernels())))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_finer_kernels_are_good_to_three_digits(any_backend, shape):
    random, (rows, below, units), kernels = np.random.default_rng(shape), shape, any_backend.kernels.finer
    inputs, weight = map(any_backend.tensor, (random.random((rows, below)), random.normal(size=(below, units))))
    inputs[0], weight[:, 0] = 1, -3  # the largest sums that there can be
    for each in weight, weight.T.contiguous().T:
        logits = kernels.logits(inputs, each, torch.zeros_like(weight[0]))
        assert np.abs(array(logits) - array(inputs) @ array(weight)).max() < 1e-3 * below**0.5


@pytest.mark.parametrize("finer", [False, True])
def test_a_row_of_integer_products_is_the_same_to_the_bit_in_any_place_of_any_batch(integer_backend, finer):
    kernels, random = integer_backend.kernels.finer if finer else integer_backend.kernels, np.random.default_rng(0)
    connection = Connection.binary(
        *map(integer_backend.tensor, (random.normal(0, 0.1, (203, 131)), random.normal(size=131)))
    )
    row = integer_backend.tensor(random.random((1, 203)))
    assert (kernels.activate(row.repeat(70, 1), connection).states == kernels.activate(row, connection).states).all()
