"""Tiny networks over every kind of unit, and their exact answers: sums over states, and a fine grid for real values."""

from dataclasses import replace
from itertools import product

import numpy as np
import torch

from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.gaussian import Gaussian
from hypnic.engine.units.softmax import Softmax
from hypnic.engine.units.units import Units
from tests.engine import reference
from tests.engine.rig import array, arrays

GROUPS, UNITS, GAUSSIAN = (3, 2), 8, 2  # two logistic units, one Gaussian, and the groups
GRID, SPACING = np.linspace(-10, 10, 401, retstep=True)
STATES = np.array([[a, b, x, *c, *d] for a, b, x, c, d in product((0, 1), (0, 1), GRID, np.eye(3), np.eye(2))])
SHAPES = "rbm", "labelled-rbm", "dbn", "helmholtz"


def visible_units(precision=1.0):
    return Units((Bernoulli(2), Gaussian(1, torch.tensor([precision])), Softmax(5, GROUPS)))


def network(backend, shape):
    if shape == "helmholtz":
        plain = backend.helmholtz([UNITS, 3, 2])
    else:
        plain = backend.network([UNITS, 3, 2][: 2 + (shape == "dbn")], 2 * (shape != "rbm"), untied=True)
    first, *upper = plain.layers
    mixed = replace(plain, layers=(replace(first, features=visible_units(2.5)), *upper)).copy_to(backend.device)
    for tensor in mixed.tensors().values():
        tensor.mul_(0.7)  # so that the recognition weights, which are random too, propose every code now and then
    return mixed


def rows(count, seed=0):
    middling = STATES[np.abs(STATES[:, GAUSSIAN]) < 2]
    return middling[np.random.default_rng(seed).integers(len(middling), size=count)]


def scores(tensors, classes=0):
    """Of the first layer, on its way down: −energy [STATES, labels, hidden states], less the hidden biases."""
    hidden, bias = reference.states(len(tensors["layers.0.hidden_bias"])), tensors["layers.0.visible_bias"]
    totals = hidden @ tensors.get("layers.0.generative_weight", tensors["layers.0.weight"].T) + bias
    features = STATES @ totals[:, :UNITS].T - tensors["layers.0.precision"] * STATES[:, [GAUSSIAN]] ** 2 / 2
    return features[:, None] + (totals[:, UNITS:].T if classes else 0)


def distribution(network, label=None):
    """Over STATES."""
    tensors, hidden_bias = arrays(network.tensors()), array(network.layers[0].hidden_bias)
    odds = np.exp(scores(tensors, network.layers[0].classes))
    if network.directed:
        above = {name.replace("layers.1", "layers.0"): each for name, each in tensors.items() if "layers.0" not in name}
        if isinstance(network, Helmholtz):
            codes = reference.Helmholtz(above).distribution()
        else:
            codes = reference.Network(above, network.classes).distribution(label)
        return (odds[:, 0] / odds.sum(0)) @ codes
    by_label = odds @ np.exp(reference.states(len(hidden_bias)) @ hidden_bias)
    odds = by_label.sum(1) if label is None else by_label[:, label]
    return odds / odds.sum()


def places(rows):
    return np.array([np.abs(STATES - row).sum(1).argmin() for row in rows])


def given(distribution, row):
    """The row is NaN where it is free."""
    odds = distribution * (np.isnan(row) | np.isclose(STATES, row)).all(1)
    return odds / odds.sum()


def features(states):
    """Means of these settle every unit's marginal, and every pair's dependence."""
    return np.hstack([states, reference.outer(states, states).reshape(len(states), -1)])
