import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from hypnic.engine.kernels.cpu.float32 import SMALL as FEW_MULTIPLICATIONS
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import Centres, Statistics
from hypnic.engine.noise import Noise
from hypnic.engine.optimisers import Momentum
from hypnic.engine.rows import RowSet, Scale
from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.block import Activations
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.softmax import Softmax
from hypnic.engine.units.units import Units
from tests.engine.rig import array, assert_close, assert_estimates, assert_identical, exact

# rows, inputs, units
SMALL = [(1, 1, 1), (1, 9, 13), (7, 1, 5), (6, 11, 1), *np.random.default_rng(0).integers(2, 70, (4, 3)).tolist()]
LARGE = [(67, 203, 131), (1, 1031, 1025), (1031, 1025, 1), (9, 229, 513)]

any_shape = pytest.mark.parametrize("shape", SMALL + LARGE, ids=str)
any_inputs = pytest.mark.parametrize(
    ("density", "grey"),
    [(0, False), (0.15, False), (0.15, True), (0.8, True)],
    ids=["blank", "sparse", "sparse grey", "dense grey"],
)


def random_inputs(backend, random, shape, density, grey):
    return backend.tensor((random.random(shape) < density) * (random.random(shape) if grey else 1))


def layouts(matrix):
    """The same values: stored by rows, stored by columns, and as a slice of wider rows."""
    return matrix, matrix.T.contiguous().T, torch.cat([matrix, matrix + 1], 1)[:, : matrix.shape[1]]


def with_groups(weight, bias, groups):
    blocks = Bernoulli(len(bias) - sum(groups)), Softmax(sum(groups), groups)
    return Connection(weight, bias, Units(tuple(block for block in blocks if block.size)))


def double(tensor):
    return tensor.to("cpu", torch.float64)


def assert_activates_as_plain_float64(backend, inputs, connection):
    weight, bias, units, _ = connection
    groups = getattr(units.blocks[-1], "groups", ())
    expected = Kernels().activate(double(inputs), Connection(double(weight), double(bias), units)).means
    uniform, first = array(Noise(0, torch.device("cpu")).draw().uniform(*expected.shape)), units.leading_bernoulli

    unsampled = backend.kernels.activate(inputs, connection)
    probabilities, states = map(array, backend.kernels.activate(inputs, connection, backend.noise()))

    for each in (*unsampled, probabilities):
        assert_close(each, expected)
    assert np.array_equal(states[:, :first], (uniform < probabilities)[:, :first])
    for size in groups:
        # The unit that is on is the one in whose share of [0, 1) the group's number falls, but for rounding.
        group, shares = states[:, first : first + size], array(expected)[:, first : first + size]
        on = group == 1
        assert np.array_equal(group, np.eye(size)[on.argmax(1)])
        middle = (shares.cumsum(1) - shares / 2)[on]
        assert (np.abs(uniform[:, first] - middle) < shares[on] / 2 + 1e-5).all()
        first += size


def test_the_large_shapes_can_take_the_dense_path():
    assert np.prod(LARGE, 1).min() >= FEW_MULTIPLICATIONS


@any_shape
@any_inputs
def test_activate_matches_plain_float64(backend, shape, density, grey):
    random, (rows, below, units) = np.random.default_rng(shape), shape
    inputs = random_inputs(backend, random, (rows, below), density, grey)
    weight = backend.tensor(random.normal(0, 3 / below**0.5, (below, units)))
    bias = backend.tensor(random.normal(size=units))
    for each in layouts(inputs):
        assert_activates_as_plain_float64(backend, each, Connection.binary(weight, bias))
        assert_activates_as_plain_float64(backend, each, Connection.binary(weight, bias)._replace(sparse_inputs=True))
    assert_activates_as_plain_float64(backend, inputs, Connection.binary(weight.T.contiguous().T, bias))


@pytest.mark.parametrize("groups", [(1,), (10,), (600,), (3, 3, 64, 1, 65)], ids=str)
@pytest.mark.parametrize("logistic", [0, 1, 512, 515])
def test_activate_with_softmax_groups_matches_plain_float64(backend, logistic, groups):
    random, units = np.random.default_rng(groups), logistic + sum(groups)
    weight, bias = backend.tensor(random.normal(size=(units, 9))).T, backend.tensor(random.normal(size=units))
    inputs = random_inputs(backend, random, (33, 9), 0.5, grey=False)
    assert_activates_as_plain_float64(backend, inputs, with_groups(weight, bias, groups))


@pytest.mark.parametrize("offset", [-2000, 2000])
def test_activate_survives_logits_whose_exponential_overflows(backend, offset):
    bias = backend.tensor([2000, -2000, offset, offset + np.log(3), offset - 2000])
    connection = with_groups(backend.tensor(np.zeros((1, 5))), bias, (3,))

    probabilities, states = backend.kernels.activate(backend.tensor(np.ones((50, 1))), connection, backend.noise())

    assert array(probabilities) == pytest.approx(np.tile([1, 0, 0.25, 0.75, 0], (50, 1)), abs=1e-4)
    assert set(map(tuple, states.tolist())) == {(1, 0, 1, 0, 0), (1, 0, 0, 1, 0)}


def test_activate_samples_a_whole_layer_from_its_exact_distribution(any_backend):
    network, hidden, count = any_backend.network([2, 3], 3), np.array([[1, 0, 0.5]]), 50_000
    layer = exact(network).top

    firing = any_backend.kernels.activate(
        any_backend.tensor(hidden.repeat(count, 0)), network.rbm.down, any_backend.noise()
    )

    shares, (expected,) = (array(firing.states)[:, None] == layer.visible).all(2).mean(0), layer.down(hidden)
    assert_estimates(shares, expected, expected * (1 - expected), count)


@any_shape
@any_inputs
@pytest.mark.parametrize("centred", [False, True], ids=["uncentred", "centred"])
def test_an_update_matches_the_formula_in_float64(backend, shape, density, grey, centred):
    random, (rows, below, units) = np.random.default_rng(shape), shape
    inputs = random_inputs(backend, random, (rows, below), density, grey)
    outputs, shares = backend.tensor(random.random((rows, units))), backend.tensor(random.normal(0, rows**-0.5, rows))
    centres = Centres(*(backend.tensor(random.random(size) * centred) for size in (below, units)))
    value, velocity = backend.tensor(random.random((2, below, units), np.float32) - 0.5)
    errors, rates = (
        (double(outputs) - double(centres.outputs)) * double(shares)[:, None],
        backend.tensor([0.3, 0.9, 0.2]),
    )
    weight_step = 0.9 * double(velocity) + 0.3 * (
        (double(inputs) - double(centres.inputs)).T @ errors - 0.2 * double(value)
    )
    bias_step = 0.9 * double(velocity[0]) + 0.3 * errors.sum(0)

    for left, right in zip(layouts(inputs), layouts(outputs), strict=True):
        weight, bias = Momentum(value.clone()), Momentum(value[0].clone())
        weight.velocity.copy_(velocity)
        bias.velocity.copy_(velocity[0])
        backend.kernels.update_weight(
            weight, Statistics(left, right, shares, centres if centred else None), rates, backend.noise()
        )
        backend.kernels.update_bias(bias, right, shares, centres.outputs if centred else None, rates)

        for parameter, start, step in (weight, value, weight_step), (bias, value[0], bias_step):
            assert_close(parameter.velocity, step)
            assert_close(parameter.value, double(start) + step)


@pytest.mark.parametrize("groups", [(), (3,), (2, 68)], ids=str)
def test_activate_into_one_tensor_leaves_the_states_and_touches_nothing_around_it(any_backend, groups):
    random, kernels = np.random.default_rng(0), any_backend.kernels
    connection = with_groups(any_backend.tensor(random.normal(size=(9, 70))), any_backend.tensor(np.zeros(70)), groups)
    inputs, frame = random_inputs(any_backend, random, (7, 9), 0.5, False), any_backend.tensor(np.full((12, 140), 5))
    expected = frame.clone()
    expected[1:8, 2:72] = kernels.activate(inputs, connection, any_backend.noise()).states

    kernels.activate(inputs, connection, any_backend.noise(), Activations(frame[1:8, 2:72], frame[1:8, 2:72]))

    assert_identical(frame, expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
@pytest.mark.parametrize("columns", [1, 64, 700])
def test_gather_gives_the_rows_from_the_cursor_on_in_units(backend, dtype, columns):
    raw, members = np.random.default_rng(0).integers(0, 256, (50, columns)), np.arange(49, 0, -1)
    rows = RowSet.of(backend.tensor(raw).to(dtype), scale=Scale(10, 250)).subset(torch.tensor(members))
    batch = backend.tensor(np.zeros((40, columns)))

    backend.kernels.gather(rows, torch.tensor([9], device=backend.device), batch)

    assert_close(batch, np.clip((raw[members[9:]] - 10) / 240, 0, 1))


@any_shape
def test_recentre_matches_the_formula_in_float64(backend, shape):
    random, (rows, _, count) = np.random.default_rng(shape), shape
    units, centre, shares = random.random((rows + 2, count)), random.random(count) / count, random.normal(size=rows + 2)
    moved = backend.tensor(centre)

    corrected = backend.kernels.recentre(moved, backend.tensor(units), backend.tensor(shares), rows)

    expected = 0.99 * centre + 0.01 * shares[:rows] @ units[:rows]
    assert_close(moved, expected)
    assert_close(corrected, shares * (1 - (units - expected) @ expected))


@any_shape
def test_bernoulli_errors_gives_log_probabilities_and_leaves_errors(backend, shape):
    random, (rows, _, units) = np.random.default_rng(shape), shape
    logits, targets = random.normal(0, 30, (rows, units)), random.choice([0, 0.25, 1], (rows, units))
    errors = backend.tensor(logits)

    log_probabilities = backend.kernels.bernoulli_errors(errors, backend.tensor(targets))

    on, off = -np.logaddexp(0, -logits), -np.logaddexp(0, logits)
    assert_close(log_probabilities, (targets * on + (1 - targets) * off).sum(1))
    assert_close(errors, targets - np.exp(on))


@any_shape
def test_sums_and_mixtures_over_shifts_match_float64(backend, shape):
    random, (rows, shifts, units) = np.random.default_rng(shape), np.minimum(shape, [70, 12, 2000])
    logits, shift = random.normal(0, 30, (rows, units)), random.normal(size=(shifts, units))
    shares, shifted = random.dirichlet(np.ones(shifts), rows), logits[:, None] + shift
    tensors = backend.tensor(logits), backend.tensor(shift)

    assert_close(backend.kernels.softplus_sums(*tensors), np.logaddexp(0, shifted).sum(2))
    mixture = np.einsum("rs,rsu->ru", shares, 1 / (1 + np.exp(-shifted)))
    assert_close(backend.kernels.sigmoid_mixture(*tensors, backend.tensor(shares)), mixture)


def test_loading_the_cpu_kernels_leaves_torchs_thread_count_alone():
    """Numba shares torch's OpenMP pool. On busy cores, a thread too many makes small steps a hundred times slower."""
    program = (
        "import torch; torch.set_num_threads(1); import hypnic.engine.kernels.cpu.loop; print(torch.get_num_threads())"
    )
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"NUMBA_NUM_THREADS": "2"})
    assert int(output) == 1
