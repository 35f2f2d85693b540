import numpy as np
import pytest
import torch

from hypnic.engine.evaluation.metrics import measure
from hypnic.engine.rows import RowSet, Scale
from tests.engine.rig import assert_close, assert_identical, exact, examples


def random_case(backend, seed):
    """A network of one to three layers of random sizes, and rows for it."""
    random, depth, classes = np.random.default_rng(seed), 1 + seed % 3, [0, 3, 1, 4][seed % 4]
    sizes = random.integers(1, 6, depth + 1).tolist()
    network = backend.network(sizes, classes, untied=seed >= 6, seed=seed)
    return network, *examples(random.integers(1, 12), sizes[0], classes, seed)


@pytest.mark.parametrize("seed", range(12))
def test_free_energy_posteriors_and_reconstruction_match_enumeration(backend, seed):
    network, values, _ = random_case(backend, seed)
    expected = exact(network).answers(values)

    posterior = network.posterior(backend.kernels, backend.tensor(values))

    assert_close(posterior.free_energy(), expected.free_energy)
    assert_close(posterior.labels(), expected.labels)
    assert_close(posterior.hidden(), expected.hidden)
    assert_close(network.decode(backend.kernels, posterior.hidden()), expected.reconstruction)


def test_posteriors_survive_totals_whose_exponential_overflows(backend):
    network, (values, _) = backend.network([5, 4], 3), examples(9, 5)
    for tensor in network.tensors().values():
        tensor.mul_(10).round_().mul_(50)  # whole numbers, so that float32 sums them exactly
    expected = exact(network).answers(values)

    posterior = network.posterior(backend.kernels, backend.tensor(values))

    assert_close(posterior.free_energy(), expected.free_energy)
    assert_close(posterior.labels(), expected.labels)
    assert_close(posterior.hidden(), expected.hidden)


@pytest.mark.parametrize("seed", range(12))
def test_metrics_match_enumeration_over_uneven_chunks(backend, monkeypatch, seed):
    network, values, labels = random_case(backend, seed)
    monkeypatch.setattr("hypnic.engine.rows.CHUNK_CELLS", 3 * network.width)
    expected = exact(network).answers(values)

    fit = measure(backend.kernels, network, backend.rows(values, labels))

    assert_close(fit.reconstruction_error, np.mean((expected.reconstruction - values) ** 2))
    assert_close(fit.free_energy, expected.free_energy.mean())
    assert fit.label_error == (None if labels is None else pytest.approx(np.mean(expected.labels.argmax(1) != labels)))


@pytest.mark.parametrize(("network_classes", "row_classes"), [(3, 0), (0, 3)])
def test_label_error_needs_labels_in_both_network_and_rows(backend, network_classes, row_classes):
    network, rows = backend.network([5, 4], network_classes), backend.rows(*examples(6, 5, row_classes))
    assert measure(backend.kernels, network, rows).label_error is None


def test_raw_rows_are_scaled_a_batch_at_a_time_and_left_unchanged(backend):
    raw = backend.tensor([[10, 20], [60, 110], [0, 255]])
    for values in raw.clone(), raw.to(torch.uint8):
        rows = RowSet.of(values, scale=Scale(10, 110))
        units = rows.batch_at(rows.indices).units
        assert_close(units, [[0, 0.1], [0.5, 1], [0, 1]])
        assert_identical(values.float(), raw)
