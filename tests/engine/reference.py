"""Exact answers for tiny networks, by enumerating their states in float64. Nothing here comes from the engine.

A distribution is a row of probabilities over an array of states. Nothing uses a sigmoid, a softplus or the fact that
units are conditionally independent: every answer is a sum over exp(−energy).
"""

from itertools import product
from typing import NamedTuple

import numpy as np


def states(units, classes=0):
    """Every state of a layer whose last `classes` units are one-hot. The label varies fastest."""
    labels = np.eye(classes) if classes else [()]
    return np.array([[*bits, *label] for bits in product((0.0, 1.0), repeat=units - classes) for label in labels])


def normalised(scores):
    return np.exp(scores - np.logaddexp.reduce(scores, -1, keepdims=True))


def outer(left, right):
    return left[..., :, None] * right[..., None, :]


class Moments(NamedTuple):
    """Of one row's term in an update, each averaged over the rows of the batch."""

    mean: np.ndarray
    variance: np.ndarray


def moments(joint, terms):
    """Row r has the outcome (i, j) with probability joint[r, i, j], and then adds terms[i, j] to the update."""
    mean, square = np.tensordot(joint, terms, 2), np.tensordot(joint, terms**2, 2)
    return Moments(mean.mean(0), (square - mean**2).mean(0).clip(0))


class Layer:
    def __init__(self, name, tensors, classes):
        self.name, self.classes = name, classes
        self.weight, self.visible_bias, self.hidden_bias = (
            tensors[name + part] for part in ("weight", "visible_bias", "hidden_bias")
        )
        self.generative_weight = tensors.get(name + "generative_weight", self.weight.T)
        self.visible, self.hidden = states(len(self.visible_bias), classes), states(len(self.hidden_bias))
        self.features = len(self.visible_bias) - classes

    def scores(self, visible):
        """−energy [..., hidden states]."""
        return (visible @ self.visible_bias)[..., None] + (visible @ self.weight + self.hidden_bias) @ self.hidden.T

    def up(self, visible):
        return normalised(self.scores(visible))

    def down(self, hidden):
        return normalised((hidden @ self.generative_weight + self.visible_bias) @ self.visible.T)

    def mean_up(self, visible):
        return self.up(visible) @ self.hidden

    def mean_down(self, hidden):
        return self.down(hidden) @ self.visible

    def equilibrium(self):
        return normalised(np.logaddexp.reduce(self.scores(self.visible), 1))

    def chain(self, visible, steps):
        """The distribution of the visible states after some Gibbs steps."""
        down = self.down(self.hidden)
        return self.up(visible) @ down @ np.linalg.matrix_power(self.up(self.visible) @ down, steps - 1)

    def statistics(self, visible, centres=(0, 0)):
        """What each row adds to each parameter in the positive phase, or takes from it in the negative one."""
        μv, μh = centres
        v, h = visible - μv, self.mean_up(visible) - μh
        weight = outer(v, h)
        return {
            self.name + "weight": weight,
            self.name + "visible_bias": v - (weight * μh).sum(2),
            self.name + "hidden_bias": h - (weight.swapaxes(1, 2) * μv).sum(2),
        }

    def contrast(self, joint, starts, centres=(0, 0)):
        """The update, where joint[row, start, visible state] says where the two phases stand."""
        positive, negative = self.statistics(starts, centres), self.statistics(self.visible, centres)
        return {name: moments(joint, positive[name][:, None] - negative[name]) for name in positive}

    def contrastive_divergence(self, visible, steps, centres=(0, 0)):
        return self.contrast(np.eye(len(visible))[..., None] * self.chain(visible, steps), visible, centres)

    def likelihood_gradient(self, visible):
        return self.contrast(np.eye(len(visible))[..., None] * self.equilibrium(), visible)

    def delta_rule(self, weight, bias, joint, inputs, targets, predict):
        """The update of one direction, given joint[row, input, target]."""
        errors = targets - predict(inputs)[:, None]
        return {
            self.name + weight: moments(joint, outer(inputs[:, None], errors)),
            self.name + bias: moments(joint, errors),
        }


class Answers(NamedTuple):
    free_energy: np.ndarray
    labels: np.ndarray
    hidden: np.ndarray
    reconstruction: np.ndarray


class Network:
    def __init__(self, tensors, classes=0):
        depth = sum(name.endswith("hidden_bias") for name in tensors)
        *self.directed, self.top = (
            Layer(f"layers.{index}.", tensors, classes * (index == depth - 1)) for index in range(depth)
        )

    def features(self, rows):
        for layer in self.directed:
            rows = layer.mean_up(rows)
        return rows

    def answers(self, rows):
        top = self.top
        groups = states(top.classes, top.classes)
        scores = top.scores(np.array([[[*row, *group] for group in groups] for row in self.features(rows)]))
        free_energy = -np.logaddexp.reduce(scores, (1, 2))
        posterior = np.exp(scores + free_energy[:, None, None])  # [rows, labels, hidden states]
        hidden = posterior.sum(1) @ top.hidden
        reconstruction = top.mean_down(hidden)[:, : top.features]
        for layer in reversed(self.directed):
            reconstruction = layer.mean_down(reconstruction)
        return Answers(free_energy, posterior.sum(2), hidden, reconstruction)

    def distribution(self, label=None):
        """p(v | label), or p(v), over every binary row."""
        by_label = self.top.equilibrium().reshape(2**self.top.features, -1)
        odds = by_label.sum(1) if label is None else by_label[:, label]
        for layer in reversed(self.directed):
            odds = odds @ layer.down(layer.hidden)
        return odds / odds.sum()

    def up_down(self, rows, labels, steps):
        """The update of every parameter, for a network with at least one directed layer."""
        top, update = self.top, {}
        at, below = np.eye(len(rows)), rows  # at[row] is a distribution over the present layer's states
        for layer in self.directed:
            joint = (at[..., None] * layer.up(below)).swapaxes(1, 2)
            update |= layer.delta_rule("generative_weight", "visible_bias", joint, layer.hidden, below, layer.mean_down)
            at, below = joint.sum(2), layer.hidden

        if top.classes:
            at = outer(at, np.eye(top.classes)[labels]).reshape(len(rows), -1)
        joint = at[..., None] * top.chain(top.visible, steps)
        update |= top.contrast(joint, top.visible)

        at, above = joint.sum(1), top.visible[:, : top.features]
        for layer in reversed(self.directed):
            if layer is self.directed[0]:  # pixels stay probabilities
                down, below = np.eye(len(above)), layer.mean_down(above)
            else:
                down, below = layer.down(above), layer.visible
            joint = (at[..., None] * down).swapaxes(1, 2)
            update |= layer.delta_rule("weight", "hidden_bias", joint, below, above, layer.mean_up)
            at, above = joint.sum(2), below
        return update

    def log_likelihoods(self, rows):
        return np.log(self.distribution()[numbers(rows)])

    def bounds(self, rows):
        features = self.top.equilibrium().reshape(2**self.top.features, -1).sum(1)
        return Codes.of(self.directed, features, rows).bounds()


def numbers(rows):
    """Where binary rows are among `states`."""
    return (rows @ 2 ** np.arange(rows.shape[1])[::-1]).astype(int)


class Codes(NamedTuple):
    """Every joint state of a directed net's hidden layers."""

    layers: list  # the states of each, [codes, units]
    p: np.ndarray  # p(row, code) [rows, codes]
    q: np.ndarray  # q(code | row) [rows, codes]

    @classmethod
    def of(cls, directed, prior, rows):
        picks = np.array(list(product(*(range(len(layer.hidden)) for layer in directed)))).T
        first = directed[0]
        p = first.down(first.hidden)[picks[0]][:, numbers(rows)].T * prior[picks[-1]]
        q = first.up(rows)[:, picks[0]]
        for layer, below, above in zip(directed[1:], picks, picks[1:], strict=False):
            p, q = p * layer.down(layer.hidden)[above, below], q * layer.up(layer.visible)[below, above]
        return cls([layer.hidden[pick] for layer, pick in zip(directed, picks, strict=True)], p, q)

    def bounds(self):
        return (self.q * np.log(self.p / self.q)).sum(1)

    def weights(self, samples):
        """Each code's expected normalised weight, in all, among so many that are drawn from q."""
        total = np.zeros_like(self.q)
        for draw in map(list, product(range(self.q.shape[1]), repeat=samples)):
            ratios = self.p[:, draw] / self.q[:, draw]
            np.add.at(total.T, draw, (self.q[:, draw].prod(1, keepdims=True) * ratios / ratios.sum(1, keepdims=True)).T)
        return total


class Helmholtz:
    def __init__(self, tensors):
        depth = sum(name.endswith("hidden_bias") for name in tensors)
        self.directed = [Layer(f"layers.{index}.", tensors, 0) for index in range(depth)]
        self.prior = normalised(self.directed[-1].hidden @ tensors["prior.bias"])

    def codes(self, rows):
        return Codes.of(self.directed, self.prior, rows)

    def distribution(self):
        return self.codes(self.directed[0].visible).p.sum(1)

    def log_likelihoods(self, rows):
        return np.log(self.codes(rows).p.sum(1))

    def bounds(self, rows):
        return self.codes(rows).bounds()

    def wake_sleep(self, rows, samples):
        """The mean update of every parameter."""
        wake, dreams = self.codes(rows).weights(samples) / len(rows), self.directed[0].visible
        update, asleep = self._deltas(rows, wake, "down"), self._deltas(dreams, self.codes(dreams).p, "up")
        awake = self._deltas(rows, wake, "up")  # which is 0 for one sample
        return update | {name: asleep[name] + awake[name] for name in asleep}

    def _deltas(self, rows, shares, way):
        hidden, shares, update = self.codes(rows).layers, shares.ravel(), {}
        layers = [rows.repeat(len(hidden[0]), 0), *(np.tile(each, (len(rows), 1)) for each in hidden)]
        for layer, below, above in zip(self.directed, layers, layers[1:], strict=False):
            if way == "down":
                inputs, errors, names = above, below - layer.mean_down(above), ("generative_weight", "visible_bias")
            else:
                inputs, errors, names = below, above - layer.mean_up(below), ("weight", "hidden_bias")
            update[layer.name + names[0]], update[layer.name + names[1]] = inputs.T * shares @ errors, shares @ errors
        prior = {"prior.bias": shares @ layers[-1] - self.prior @ self.directed[-1].hidden}
        return update | (prior if way == "down" else {})
