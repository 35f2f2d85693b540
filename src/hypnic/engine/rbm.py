"""What an RBM can be asked: Gibbs chains, free energies, and the exact posterior of its label."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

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

    def __init__(self, rbm: Layer, features: Tensor) -> None:
        first = rbm.features
        self._totals = torch.addmm(rbm.hidden_bias, features, rbm.weight[:first])  # [rows, hidden]
        # An RBM with no label is one with a single label that has no weights.
        self._label_weights = rbm.weight[first:] if rbm.classes else torch.zeros_like(rbm.weight[:1])
        label_bias = rbm.visible_bias[first:] if rbm.classes else 0
        # One label at a time, so that memory does not grow with rows × labels × hidden.
        evidence = torch.stack([softplus(self._totals + weights).sum(1) for weights in self._label_weights], 1)
        self._label_scores = evidence + label_bias  # [rows, labels]
        self._feature_score = features @ rbm.visible_bias[:first]

    def free_energy(self) -> Tensor:
        """F(v), with the label summed out."""
        return -self._feature_score - self._label_scores.logsumexp(1)

    def labels(self) -> Tensor:
        """p(label | v) [rows, labels]."""
        return self._label_scores.softmax(1)

    def hidden(self) -> Tensor:
        """p(h | v) [rows, hidden], with the label summed out."""
        mixture = torch.zeros_like(self._totals)
        for share, weights in zip(self.labels().T, self._label_weights, strict=True):
            mixture.addcmul_(share[:, None], (self._totals + weights).sigmoid_())
        return mixture.clamp_(max=1)
