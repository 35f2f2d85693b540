import numpy as np
import pytest
import torch

from hypnic.engine.noise import Noise
from hypnic.engine.units.connection import Connection
from tests.engine.rig import array, assert_estimates, assert_identical

CPU = torch.device("cpu")
SHAPE = 24, 61, 67  # matrices, rows, columns


def draws():
    noise = Noise(0, CPU)
    while True:
        yield noise.draw()


def steps():
    noise = Noise(0, CPU)
    while True:
        yield noise.draw()
        noise.advance()


def steps_of_several_draws():
    noise = Noise(0, CPU)
    while True:
        yield from (noise.draw() for _ in range(4))
        noise.advance()


def neighbouring_seeds():
    for seed in range(SHAPE[0]):
        noise = Noise(seed, CPU)
        for _ in range(3):
            yield noise.draw()
            noise.advance()


@pytest.fixture(params=[draws, steps, steps_of_several_draws, neighbouring_seeds])
def numbers(request):
    stream = request.param()
    return np.array([array(next(stream).uniform(*SHAPE[1:])) for _ in range(SHAPE[0])])


def test_numbers_are_uniform_from_0_up_to_1(numbers):
    assert 0 <= numbers.min() <= numbers.max() < 1
    for digits in numbers, numbers * 2**18 % 1:  # the leading bits, and the last
        shares = np.histogram(digits, 64, (0, 1))[0] / digits.size
        assert_estimates(shares, np.full(64, 1 / 64), 1 / 64 * 63 / 64, digits.size)


@pytest.mark.parametrize("axis", range(3), ids=["matrices", "rows", "columns"])
def test_no_two_slices_are_correlated(numbers, axis):
    slices = np.moveaxis(numbers, axis, 0).reshape(SHAPE[axis], -1)
    correlation = np.corrcoef(slices)
    assert_estimates(correlation, np.eye(len(slices)), 1, slices.shape[1])
    # Neighbours together, which shows a much weaker correlation.
    assert_estimates(np.diagonal(correlation, 1).mean(), 0, 1, slices[1:].size)


@pytest.mark.parametrize("seed", [0, 1, 2**31, 2**63 - 1])
@pytest.mark.parametrize("shape", [(1, 1), (3, 1025), (257, 5)], ids=str)
def test_every_back_end_draws_the_same_numbers(backend, seed, shape):
    noise, plain, odds = backend.noise(seed), Noise(seed, CPU), np.linspace(-2, 2, shape[1])
    inputs, connection = (
        backend.tensor(np.zeros((shape[0], 1))),
        Connection.binary(backend.tensor([odds]), backend.tensor(odds)),
    )
    for _ in range(2):
        for _ in range(2):
            probabilities, states = (each.cpu() for each in backend.kernels.activate(inputs, connection, noise))
            assert_identical(states, (plain.draw().uniform(*shape) < probabilities).float())
        noise.advance()
        plain.advance()


def test_a_rows_sample_does_not_depend_on_the_size_of_its_batch(backend):
    connection = backend.network([40, 3], 10).rbm.down
    one, few, many = (
        backend.kernels.activate(backend.tensor(np.zeros((rows, 3))), connection, backend.noise()).states
        for rows in (1, 7, 300)
    )
    assert_identical(one, many[:1])
    assert_identical(few, many[:7])
