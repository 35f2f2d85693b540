import numpy as np
import pytest
import torch

from hypnic.engine.basis import OWN_SHARE, Basis
from hypnic.engine.kernels.statistics import Centres, Statistics
from hypnic.engine.optimisers import EPSILON, SQUARE_DECAY, Adam, InBasis, Momentum
from hypnic.engine.training.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.units.connection import Connection
from tests.engine.rig import array, arrays, assert_close

ORDERED = [slice(2, 42), slice(43, 45), slice(50, 62)]


def dense(sparse, like):
    return array(sparse.times(torch.eye(int(sparse.columns.max()) + 1).to(like)))


def test_a_smooth_basis_joins_neighbours_in_a_span_and_nothing_else():
    basis = Basis.smooth(70, ORDERED, torch.device("cpu"))
    matrix = dense(basis.matrix, torch.zeros(1))
    overlaps = matrix @ matrix.T

    assert_close(dense(basis.transposed, torch.zeros(1)), matrix.T)
    assert_close(matrix[2:42].sum(1), np.full(40, 3 + OWN_SHARE))
    assert overlaps[20, 21] > overlaps[20, 24] > overlaps[20, 35] > 0
    for span in ORDERED[0], ORDERED[2]:
        overlaps[span, span] = np.eye(span.stop - span.start)
    assert_close(overlaps, np.eye(70))


@pytest.mark.parametrize("smooth", [False, True], ids=["plain", "in a basis"])
@pytest.mark.parametrize("density", [0.1, 0.9])
def test_adam_takes_the_steps_of_torchs_own_in_float64(backend, smooth, density):
    random = np.random.default_rng(0)
    start = random.normal(size=(70, 130))
    basis = Basis.smooth(70, ORDERED if smooth else [], backend.device)
    weight = InBasis(backend.tensor(start), basis, Adam) if smooth else Adam(backend.tensor(start))
    bias = Adam(backend.tensor(start[0]))
    matrix = torch.tensor(dense(basis.matrix, weight.value))
    coefficients = torch.zeros(basis.coefficients, 130, dtype=torch.float64, requires_grad=True)
    expected_bias = torch.tensor(start[0], requires_grad=True)
    reference = torch.optim.Adam([coefficients, expected_bias], 0.02, (0.8, SQUARE_DECAY), EPSILON, maximize=True)
    rates = backend.tensor([0.02, 0.8, 0.1])

    for _ in range(4):
        inputs, outputs, row_weights = random.random((40, 70)) < density, random.random((40, 130)), random.random(40)
        centres = random.random(70), random.random(130)
        statistics = Statistics(
            *map(backend.tensor, (inputs, outputs, row_weights)), Centres(*map(backend.tensor, centres))
        )
        backend.kernels.update_weight(weight, statistics, rates, backend.noise())
        backend.kernels.update_bias(bias, statistics.outputs, statistics.row_weights, None, rates)

        gradient = (inputs - centres[0]).T @ ((outputs - centres[1]) * row_weights[:, None])
        gradient -= 0.1 * (start + (matrix @ coefficients.detach()).numpy())
        coefficients.grad = matrix.T @ torch.tensor(gradient)
        expected_bias.grad = torch.tensor(row_weights @ outputs)
        reference.step()

    assert np.abs(array(weight.value) - start - array(matrix @ coefficients.detach())).max() < 1e-4
    assert_close(bias.value, expected_bias.detach())


@pytest.mark.parametrize("optimiser", [Momentum, Adam])
def test_products_use_the_weights_that_an_update_in_a_basis_left(any_backend, optimiser):
    random, kernels = np.random.default_rng(0), any_backend.kernels
    basis = Basis.smooth(70, ORDERED, any_backend.device)
    weight = InBasis(any_backend.tensor(np.zeros((70, 9))), basis, optimiser)
    statistics = Statistics(*map(any_backend.tensor, (random.random((5, 70)), random.random((5, 9)), np.ones(5))))

    def means(inputs, way):
        return kernels.activate(inputs, Connection.binary(way, torch.zeros_like(way[0]))).means

    ways = (statistics.inputs, weight.value), (statistics.outputs, weight.value.T)
    assert all((means(*way) == 0.5).all() for way in ways)
    kernels.update_weight(weight, statistics, any_backend.tensor([0.003, 0.9, 0]), any_backend.noise())
    for inputs, way in ways:
        assert (means(inputs, way) > 0.501).all()
        assert_close(means(inputs, way), means(inputs, way.clone()))


@pytest.mark.parametrize("chains", [0, 8], ids=["cd", "pcd"])
def test_centred_adam_moves_the_centred_biases_by_their_own_gradient_alone(backend, chains):
    """Adam's first step is the rate times the gradient's sign."""
    rbm, random = backend.network([7, 3]).rbm, np.random.default_rng(0)
    centres = Centres(backend.tensor(random.random(7)), backend.tensor(random.random(3)))
    rule = ContrastiveDivergence(backend.kernels, rbm, Adam, chains=chains, centres=centres)
    before = arrays(rbm.tensors())

    rule.step(backend.tensor(random.random((5, 7))), None, backend.settings(rate=0.1), backend.noise())

    weight, visible_bias, hidden_bias = (array(tensor) - before[name] for name, tensor in rbm.tensors().items())
    assert_close(np.abs(weight), np.full((7, 3), 0.1))
    assert_close(np.abs(visible_bias + weight @ array(centres.outputs)), np.full(7, 0.1))
    assert_close(np.abs(hidden_bias + array(centres.inputs) @ weight), np.full(3, 0.1))
