import numpy as np
import pytest
import torch

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.kernels.statistics import CENTRE_RATE, Centres
from hypnic.engine.training.contrastive_divergence import ContrastiveDivergence
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.dbn import pretraining
from tests.engine.rig import (
    Backend,
    array,
    arrays,
    assert_close,
    assert_mean_update,
    exact,
    examples,
    finish,
    update_by,
)

COPIES = 10_000
CENTRES = np.linspace(0.1, 0.9, 7), np.array([0.8, 0.3, 0.6])

labelled_or_not = pytest.mark.parametrize("classes", [0, 3], ids=["unlabelled", "labelled"])
centred_or_not = pytest.mark.parametrize("centres", [None, CENTRES], ids=["uncentred", "centred"])


def machine(backend, classes, centres=None, chains=0):
    """A 7 × 3 RBM, its rule, and five rows of visible states."""
    network = backend.network([7 - classes, 3], classes)
    centres = centres and Centres(*map(backend.tensor, centres))
    values, labels = examples(5, 7 - classes, classes)
    visible = np.hstack([values, np.eye(classes)[labels]]) if classes else values
    return network, ContrastiveDivergence(backend.kernels, network.rbm, chains=chains, centres=centres), visible


def step(rule, visible, settings, noise):
    first = rule.rbm.features.size
    return rule.step(visible[:, :first], visible[:, first:].argmax(1) if rule.rbm.classes else None, settings, noise)


def moved(centres, rbm, visible):
    """The centres that a step uses: they move towards the batch's means first."""
    if centres is None:
        return 0, 0
    means = visible.mean(0), rbm.mean_up(visible).mean(0)
    return [centre + CENTRE_RATE * (mean - centre) for centre, mean in zip(centres, means, strict=True)]


@labelled_or_not
@centred_or_not
@pytest.mark.parametrize("steps", [1, 3])
def test_mean_update_matches_its_exact_expectation(any_backend, classes, centres, steps):
    network, rule, visible = machine(any_backend, classes, centres)
    rbm, batch = exact(network).top, any_backend.tensor(visible.repeat(COPIES, 0))

    update = update_by(lambda: step(rule, batch, any_backend.settings(gibbs_steps=steps), any_backend.noise()), network)

    assert_mean_update(update, rbm.contrastive_divergence(visible, steps, moved(centres, rbm, visible)), len(batch))


@labelled_or_not
def test_settled_persistent_chains_give_the_likelihood_gradient_of_a_short_batch(backend, classes):
    network, rule, visible = machine(backend, classes, chains=COPIES)
    batch, noise = backend.tensor(visible), backend.noise()
    for _ in range(30):
        step(rule, batch, backend.settings(rate=0), noise)

    update = update_by(lambda: step(rule, batch, backend.settings(), noise), network)

    assert_mean_update(update, exact(network).top.likelihood_gradient(visible), COPIES)


@labelled_or_not
@centred_or_not
@pytest.mark.parametrize("chains", [0, 8], ids=["cd", "pcd"])
def test_given_the_chains_ends_each_step_follows_the_formula_exactly(backend, classes, centres, chains):
    """Hidden probabilities, each phase a mean over its own rows, momentum, and decay on the weights alone."""
    network, rule, visible = machine(backend, classes, centres, chains)
    noise, velocity = backend.noise(), dict.fromkeys(network.tensors(), 0)
    for rows, rate, momentum, decay in [(5, 0.3, 0.5, 0.1), (2, 0.1, 0.9, 0.2), (1, 0.2, 0.7, 0), (5, 0, 0.6, 0.3)]:
        rbm, before, batch = exact(network).top, arrays(network.tensors()), visible[:rows]
        used = moved(centres, rbm, batch)
        centres = centres and used

        ends = array(step(rule, backend.tensor(batch), backend.settings(rate, momentum, decay), noise))

        assert len(ends) == (chains or rows)
        positive, negative = rbm.statistics(batch, used), rbm.statistics(ends, used)
        for name, tensor in network.tensors().items():
            slope = positive[name].mean(0) - negative[name].mean(0) - decay * before[name] * name.endswith("weight")
            velocity[name] = momentum * velocity[name] + rate * slope
            assert_close(tensor, before[name] + velocity[name])


def test_a_chain_of_no_steps_is_refused(backend):
    _, rule, visible = machine(backend, 0)
    with pytest.raises(ValueError, match="at least one step"):
        step(rule, backend.tensor(visible), backend.settings(gibbs_steps=0), backend.noise())


@pytest.mark.parametrize("persistent", [False, True], ids=["cd", "pcd"])
@pytest.mark.parametrize("centering", [False, True], ids=["uncentred", "centred"])
def test_only_centred_training_learns_the_same_model_from_inverted_rows(persistent, centering):
    values, _ = examples(22, 7)

    class Mirrored(Kernels):
        """Turns a visible unit off whenever the plain kernels would turn its inverse on."""

        def uniform(self, draw, like):
            uniform = super().uniform(draw, like)
            return 1 - uniform if like.shape[1] == values.shape[1] else uniform

    def invert(rbm):
        rbm.hidden_bias.add_(rbm.weight.sum(0))
        rbm.weight.neg_()
        rbm.visible_bias.neg_()

    def train(inverted):
        backend = Backend(Mirrored() if inverted else Kernels(), torch.device("cpu"))
        network, rows = backend.network([7, 3]), backend.rows(1 - values if inverted else values)
        settings = {"persistent": persistent, "centering": centering, "weight_decay": Schedule({1: 0})}
        if inverted:
            invert(network.rbm)
        finish(backend.training(pretraining, network, rows, **settings))
        if inverted:
            invert(network.rbm)
        return torch.cat([tensor.flatten() for tensor in network.tensors().values()])

    assert torch.allclose(train(inverted=True), train(inverted=False), atol=1e-4) == centering
