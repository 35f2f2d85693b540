"""What an RBM can be asked: Gibbs chains, free energies, and the exact posterior of its label."""

import torch
from torch import Tensor

from hypnic.engine.densities import curvature
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise
from hypnic.engine.units import Firing


def gibbs(kernels: Kernels, rbm: Layer, visible: Firing, hidden: Firing, steps: int, noise: Noise) -> None:
    """From the hidden states, go down and up `steps` times, in place."""
    if steps < 1:
        raise ValueError("A Gibbs chain needs at least one step.")
    down = rbm.down._replace(weight=kernels.for_reuse(rbm.down.weight)) if steps > 1 else rbm.down
    for _ in range(steps):
        kernels.fire(hidden.states, down, noise, visible)
        kernels.fire(visible.states, rbm.up, noise, hidden)


class Posterior:
    """An RBM with its features clamped [rows, features] and its label, if it has one, left free."""

    def __init__(self, kernels: Kernels, rbm: Layer, features: Tensor) -> None:
        self._kernels, first = kernels, rbm.features
        self._totals = kernels.totals(features, rbm.weight[:first], rbm.hidden_bias)  # [rows, hidden]
        # An RBM with no label is one with a single label that has no weights.
        self._label_weights = rbm.weight[first:] if rbm.classes else torch.zeros_like(rbm.weight[:1])
        label_bias = rbm.visible_bias[first:] if rbm.classes else 0
        self._label_scores = kernels.softplus_sums(self._totals, self._label_weights) + label_bias  # [rows, labels]
        self._feature_score = features @ rbm.visible_bias[:first] - curvature(rbm.down, features)

    def free_energy(self) -> Tensor:
        """F(v), with the label summed out."""
        return -self._feature_score - self._label_scores.logsumexp(1)

    def labels(self) -> Tensor:
        """p(label | v) [rows, labels]."""
        return self._label_scores.softmax(1)

    def hidden(self) -> Tensor:
        """p(h | v) [rows, hidden], with the label summed out."""
        return self._kernels.sigmoid_mixture(self._totals, self._label_weights, self.labels())
