import numpy as np
import pytest
import torch

from hypnic.engine.sampling import find_starts, sample
from tests.engine.reference import states
from tests.engine.rig import array, assert_estimates, exact, examples

LABELS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])

any_depth = pytest.mark.parametrize("sizes", [[3, 4], [3, 4, 3, 4]], ids=["rbm", "dbn"])


def draw(backend, network, label, count=10_000, steps=25, seed=0):
    values, _ = examples(len(LABELS), 3)
    starts = find_starts(backend.kernels, network, backend.rows(values, LABELS if network.top.classes else None))
    return sample(backend.kernels, network, starts, count, label, steps, seed)


def assert_drawn_from(samples, distribution):
    """A sample is a row of probabilities, and so gives every binary row a chance. The mean chance is p(v)."""
    samples = array(samples)[:, None]
    chances = np.where(states(samples.shape[2]), samples, 1 - samples).prod(2)
    assert_estimates(chances.mean(0), distribution, chances.var(0), len(chances))


@any_depth
@pytest.mark.parametrize(("classes", "label"), [(0, None), (3, 0), (3, 2)])
def test_long_chains_draw_from_the_exact_distribution(backend, sizes, classes, label):
    network = backend.network(sizes, classes, untied=True)
    assert_drawn_from(draw(backend, network, label), exact(network).distribution(label))


def test_a_helmholtz_machine_draws_from_its_exact_distribution(backend):
    network = backend.helmholtz([3, 4, 2])
    assert_drawn_from(sample(backend.kernels, network, None, 10_000, None, 1, 0), exact(network).distribution())


def test_an_rbm_with_no_record_of_its_rows_draws_from_its_exact_distribution(backend):
    network = backend.network([3, 4])
    assert_drawn_from(sample(backend.kernels, network, None, 10_000, None, 25, 0), exact(network).distribution())


@any_depth
def test_with_no_label_given_each_class_appears_as_often_as_in_the_training_rows(backend, sizes):
    network = backend.network(sizes, 3, untied=True)
    mixture = np.mean([exact(network).distribution(label) for label in LABELS], 0)
    assert_drawn_from(draw(backend, network, None), mixture)


@any_depth
@pytest.mark.parametrize(("classes", "label"), [(0, None), (3, None), (3, 1)])
def test_samples_are_probabilities_that_the_seed_decides(backend, sizes, classes, label):
    network = backend.network(sizes, classes)
    first, again, other = (draw(backend, network, label, count=20, steps=2, seed=seed) for seed in (1, 1, 2))
    assert first.shape == (20, 3)
    assert ((first > 0) & (first < 1)).all()
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
