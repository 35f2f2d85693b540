import numpy as np
import pytest
import torch

from hypnic.engine.chains.clusters import find_clusters
from hypnic.engine.inference.sampling import Sampler
from hypnic.engine.stepping import finish
from tests.engine.reference import states
from tests.engine.rig import array, assert_close, assert_estimates, exact, examples

LABELS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])

any_depth = pytest.mark.parametrize("sizes", [[3, 4], [3, 4, 3, 4]], ids=["rbm", "dbn"])


def sample(kernels, network, starts, count, label, steps, seed):
    sampler = Sampler(kernels, network, starts)
    return finish(sampler.draw(sampler.starts(count, label, seed), steps, as_means=network.layers[0].features.size))


def draw(backend, network, label, count=10_000, steps=25, seed=0):
    values, _ = examples(len(LABELS), 3)
    starts = find_clusters(backend.kernels, network, backend.rows(values, LABELS if network.rbm.classes else None))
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


def test_a_temperature_divides_every_energy(backend):
    network = backend.network([3, 4])
    warm = exact(network)
    for name in ("weight", "visible_bias", "hidden_bias"):
        vars(warm.top)[name] /= 2
    assert_drawn_from(draw(backend, network.at_temperature(2), None), warm.distribution())


@pytest.mark.parametrize("sizes", [[300, 700], [200, 300, 500]], ids=["rbm", "dbn"])
def test_a_row_is_the_same_whichever_rows_it_is_drawn_with(any_backend, sizes):
    network = any_backend.network(sizes, 3)
    for layer in network.layers:
        layer.weight.mul_(0.2)
    sampler = Sampler(any_backend.kernels, network, None)
    starts = np.concatenate([sampler.starts(150, label, seed) for seed, label in enumerate([None, 2])])
    together = finish(sampler.draw(starts, 10, as_means=0))

    assert np.array_equal(sampler.starts(7, 2, 1), starts[150:157])
    for part in slice(0, 1), slice(3, 20), slice(140, 300):
        for _ in range(3):  # run, recorded and replayed
            assert torch.equal(finish(sampler.draw(starts[part], 10, as_means=0)), together[part])


def test_two_draws_that_take_turns_do_not_disturb_each_other(backend):
    sampler = Sampler(backend.kernels, backend.network([30, 20]), None)
    first, second = (sampler.starts(3, None, seed) for seed in (1, 2))
    alone, waiting = finish(sampler.draw(first, 5, 0)), sampler.draw(first, 5, 0)
    next(waiting)
    finish(sampler.draw(second, 5, 0))
    assert torch.equal(finish(waiting), alone)


def test_chains_start_in_every_part_of_the_data_by_its_share(backend):
    kinds = np.random.default_rng(0).choice(3, 2000, p=[0.1, 0.3, 0.6])
    means, shares, _ = find_clusters(backend.kernels, backend.network([3, 2]), backend.rows(np.eye(3)[kinds]))
    assert set(means.flatten().tolist()) == {0, 1}
    assert_close(shares @ means, np.bincount(kinds) / 2000)


def test_no_start_gives_away_a_row(backend):
    """Each row has a cell of its own, so a mean shows exactly how many rows it is of."""
    values, labels = np.eye(300) * np.linspace(0.1, 1, 300), np.repeat([0, 1, 2], [1, 9, 290])
    starts = find_clusters(backend.kernels, backend.network([300, 2], 4), backend.rows(values, labels))
    assert (starts.means > 0).sum(1).min() >= 10
    assert_close(starts.shares @ starts.labels, np.array([1, 9, 290, 0]) / 300)
