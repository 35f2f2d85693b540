"""A kind of unit that the engine does not know, defined here in full, trains and serves on either side of an RBM."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
import torch
from torch import Tensor

from hypnic.engine import stepping
from hypnic.engine.chains.clusters import find_clusters
from hypnic.engine.evaluation.likelihood import LikelihoodOptions
from hypnic.engine.evaluation.run import Evaluation
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.dbn import DBN
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.inference.sampling import Sampler
from hypnic.engine.training.recipe import Schedule
from hypnic.engine.training.stages.dbn import pretraining
from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.block import Block
from hypnic.engine.units.units import Units
from tests.engine.rig import array, arrays, assert_estimates, assert_identical, finish


@dataclass(frozen=True)
class Ternary(Block):
    """Each unit is −1, 0 or 1, and pays a learned cost for not being 0."""

    name = "ternary"
    bounded = False

    cost: Tensor

    @classmethod
    def new(cls, size, groups=()):
        return cls(size, torch.zeros(size))

    def scores(self, logits):
        return torch.stack([-logits - self.cost, torch.zeros_like(logits), logits - self.cost], 2)

    def means(self, logits):
        probabilities = self.scores(logits).softmax(2)
        return probabilities[..., 2] - probabilities[..., 0]

    def draw(self, logits, means, uniform):
        edges = self.scores(logits).softmax(2).cumsum(2)[..., :2]
        return (edges <= uniform[..., None]).sum(2).to(logits) - 1

    def log_normaliser(self, logits):
        return self.scores(logits).logsumexp(2).sum(1)

    def logits_for(self, means):
        return 1.5 * means  # near enough for a start

    def self_energy(self, states):
        return states.square() @ self.cost

    def gradients(self, states):
        return {"cost": -states.square()}


VISIBLE = np.array(list(product((0, 1), *[(-1, 0, 1)] * 3)), float)  # one Bernoulli unit, and three ternary
HIDDEN = np.array(list(product((-1, 0, 1), repeat=3)), float)


def architecture():
    return Architecture(Units((Bernoulli(1), Ternary.new(3))), [Units((Ternary.new(3),))])


def distribution(tensors):
    """Over VISIBLE, by enumeration in float64."""
    weight, visible_bias, hidden_bias, cost, hidden_cost = tensors.values()
    of_visible = VISIBLE @ visible_bias - VISIBLE[:, 1:] ** 2 @ cost
    of_hidden = HIDDEN @ hidden_bias - HIDDEN**2 @ hidden_cost
    odds = np.exp(VISIBLE @ weight @ HIDDEN.T + of_visible[:, None] + of_hidden).sum(1)
    return odds / odds.sum()


def test_a_new_kind_learns_a_distribution_and_then_samples_and_measures_it(backend):
    teacher = {
        "weight": np.array([[1, 0, 0], [1, 0, 0], [-1, 0.8, 0], [0.5, -0.8, 0]]),
        "visible_bias": np.array([-0.5, 0, 0.3, 0]),
        "hidden_bias": np.zeros(3),
        "cost": np.array([2, 0.5, -1]),
        "hidden_cost": np.ones(3),
    }
    truth = distribution(teacher)
    chosen = np.random.default_rng(0).choice(len(VISIBLE), 4000, p=truth)
    rows = backend.rows(VISIBLE[chosen])
    network = DBN.random(architecture(), 0, backend.device)
    settings = {"epochs": 20, "batch_size": 200, "persistent": True, "weight_decay": Schedule({1: 0})}
    rate = Schedule({1: 0.1, 21: 0}, ramp=True)

    finish(backend.training(pretraining, network, rows, learning_rate=rate, gibbs_steps=Schedule({1: 2}), **settings))

    learned = distribution(arrays(network.tensors()))
    assert truth @ np.log(truth / learned) < 0.01  # independent units are 0.3 nats away
    assert network.tensors()["layers.0.hidden_cost"].abs().max() > 0.1

    clusters = find_clusters(backend.kernels, network, rows)
    sampler = Sampler(backend.kernels, network, clusters)
    samples = array(stepping.finish(sampler.draw(sampler.starts(5000, None, 0), 20, 0)))
    shares = (samples[:, None] == VISIBLE).all(2).mean(0)
    assert_estimates(shares, learned, learned, len(samples))

    evaluation = Evaluation(backend.kernels, network, clusters, None, rows, LikelihoodOptions(300, 100, 2, 0))
    while not evaluation.finished:
        evaluation.step(seconds=10)
    assert evaluation.likelihood.result().log_likelihood == pytest.approx(np.log(learned[chosen]).mean(), abs=0.02)

    stored = StoredTensors(network.stored_tensors())
    assert_identical(DBN.from_stored(architecture(), stored).tensors(), network.tensors())


def test_a_new_kind_scores_each_known_cell_by_its_own_log_probability():
    block = Ternary(3, torch.tensor([2, 0.5, -1]))
    logits = 3 * torch.randn(50, 3, generator=torch.Generator().manual_seed(0))
    log_normalisers = block.scores(logits).logsumexp(2)
    at_zero = block.scores(torch.zeros(1, 3)).logsumexp(2)

    offsets = block.offsets_for(logits, block.means(logits))

    assert array(offsets) == pytest.approx(array(at_zero - log_normalisers), abs=0.005)
