import numpy as np
import pytest
from safetensors.torch import load, save

from hypnic.engine.evaluation.likelihood import LikelihoodOptions
from hypnic.engine.evaluation.run import Evaluation
from tests.engine.rig import STANDARD_ERRORS, assert_close, exact, examples

EFFORT = LikelihoodOptions(chains=200, steps=200, samples=400, seed=0)
DRAWING = EFFORT._replace(enumerate=False)

any_rbm = pytest.mark.parametrize(("sizes", "classes"), [([6, 3], 0), ([3, 7], 0), ([5, 3], 3), ([3, 7], 2)], ids=str)
any_dbn = pytest.mark.parametrize(("sizes", "classes"), [([5, 3, 4], 0), ([4, 3, 2, 3], 3)], ids=str)
any_helmholtz = pytest.mark.parametrize("sizes", [[5, 3], [4, 3, 2, 2]], ids=str)


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    """So that every sum is made in several uneven parts."""
    monkeypatch.setattr("hypnic.engine.rows.CHUNK_CELLS", 21)
    monkeypatch.setattr("hypnic.engine.evaluation.likelihood.chunk_size", lambda width: 1500 // width)


def binary(network, count=11):
    return np.random.default_rng(0).integers(0, 2, (count, network.layers[0].features.size)).astype(float)


def evaluation(backend, network, effort, values=None, labels=None):
    rows = backend.rows(binary(network) if values is None else values, labels)
    return Evaluation(backend.kernels, network, None, None, rows, effort)


def finished(work):
    while not work.finished:
        work.step()
    return work


def likelihood(backend, network, effort=EFFORT):
    return finished(evaluation(backend, network, effort)).likelihood.result()


def assert_exact(result, network):
    expected = exact(network).log_likelihoods(binary(network))
    assert (result.method, result.nature, result.interval) == ("enumeration", "exact", None)
    assert_close([result.log_likelihood, result.standard_error], [expected.mean(), expected.std(ddof=1) / 11**0.5])


def assert_covers(result, value):
    margin = (result.interval[1] - result.interval[0]) / 2
    assert abs(result.log_likelihood - value) < margin / 1.96 * STANDARD_ERRORS < 0.25


@any_rbm
def test_an_rbm_is_enumerated_over_either_side(any_backend, sizes, classes):
    network = any_backend.network(sizes, classes)
    assert_exact(likelihood(any_backend, network), network)


@any_dbn
def test_a_small_dbn_is_enumerated(backend, sizes, classes):
    network = backend.network(sizes, classes, untied=True)
    assert_exact(likelihood(backend, network), network)


@any_helmholtz
def test_a_small_helmholtz_machine_is_enumerated(backend, sizes):
    network = backend.helmholtz(sizes)
    assert_exact(likelihood(backend, network), network)


@any_rbm
def test_annealing_agrees_with_enumeration(backend, sizes, classes):
    network = backend.network(sizes, classes)
    result = likelihood(backend, network, DRAWING)
    assert (result.method, result.nature) == ("ais", "estimate")
    assert_covers(result, exact(network).log_likelihoods(binary(network)).mean())


def test_annealings_interval_holds_the_truth_about_as_often_as_it_says(backend):
    network = backend.network([6, 3])
    truth = exact(network).log_likelihoods(binary(network)).mean()
    intervals = [likelihood(backend, network, DRAWING._replace(steps=5, seed=seed)).interval for seed in range(100)]
    assert 85 <= sum(low < truth < high for low, high in intervals) <= 99


@any_dbn
def test_a_dbns_bound_is_the_exact_bound_and_lies_below_its_likelihood(backend, sizes, classes):
    network = backend.network(sizes, classes, untied=True)
    result = likelihood(backend, network, DRAWING)
    assert (result.method, result.nature) == ("variational_bound", "bound")
    assert_covers(result, exact(network).bounds(binary(network)).mean())
    assert result.bound == result.log_likelihood < exact(network).log_likelihoods(binary(network)).mean()


@any_helmholtz
def test_importance_sampling_agrees_with_enumeration_and_its_bound_lies_below(backend, sizes):
    network = backend.helmholtz(sizes)
    result, truth = likelihood(backend, network, DRAWING._replace(samples=4000)), exact(network)
    assert (result.method, result.nature) == ("importance_sampling", "estimate")
    assert_covers(result, truth.log_likelihoods(binary(network)).mean())
    assert result.bound == pytest.approx(truth.bounds(binary(network)).mean(), abs=0.06)
    assert result.bound < result.log_likelihood


def test_grey_rows_get_no_likelihood_but_all_the_rest(backend):
    network, (values, labels) = backend.network([5, 4, 3], 3), examples(40, 5, 3)
    work, expected = finished(evaluation(backend, network, EFFORT, values, labels)), exact(network).answers(values)
    confusion, chosen = np.zeros((3, 3), int), expected.labels.argmax(1)
    np.add.at(confusion, (labels, chosen), 1)

    assert work.likelihood is None
    assert work.confusion().tolist() == confusion.tolist()
    error = np.mean((expected.reconstruction - values) ** 2)
    assert_close(work.fit()[:3], [error, expected.free_energy.mean(), np.mean(chosen != labels)])


@pytest.mark.parametrize("enumerate", [True, False])
def test_an_evaluation_restored_after_any_step_ends_the_same(backend, enumerate):
    network, effort = backend.network([4, 3, 3], 2, untied=True), LikelihoodOptions(5, 6, 4, 0, enumerate)
    whole, saving = finished(evaluation(backend, network, effort)), evaluation(backend, network, effort)
    while not saving.finished:
        before = saving.fraction_done
        saving.step()
        restored = evaluation(backend, network, effort)
        restored.restore(load(save(saving.state())))
        assert before < restored.fraction_done == saving.fraction_done
        assert (finished(restored).likelihood.result(), restored.fit()) == (whole.likelihood.result(), whole.fit())
    assert saving.fraction_done == pytest.approx(1)
