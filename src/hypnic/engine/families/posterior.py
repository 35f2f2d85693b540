"""What an RBM says exactly about its visible units: their free energy, their label and their hidden means."""

import torch
from torch import Tensor

from hypnic.engine.densities import mixture_means, shifted_log_normalisers
from hypnic.engine.families.layer import Layer
from hypnic.engine.kernels.plain import Kernels


class RbmPosterior:
    """An RBM with its features clamped [rows, features] and its label, if it has one, left free."""

    def __init__(self, kernels: Kernels, rbm: Layer, features: Tensor) -> None:
        self._kernels = kernels
        self._hidden = rbm.hidden
        count = rbm.features.size
        self._logits = kernels.logits(features, rbm.weight[:count], rbm.hidden_bias)  # [rows, hidden]
        self._feature_score = features @ rbm.visible_bias[:count] - rbm.features.self_energy(features)  # [rows]

        # An RBM with no label is one with a single label that has no weights.
        self._label_weights = rbm.weight[count:] if rbm.classes else torch.zeros_like(rbm.weight[:1])
        label_bias = rbm.visible_bias[count:] if rbm.classes else 0
        log_normalisers = shifted_log_normalisers(kernels, rbm.hidden, self._logits, self._label_weights)
        self._label_scores = log_normalisers + label_bias  # [rows, labels]

    def free_energy(self) -> Tensor:
        """Return F(v), with the label summed out."""
        return -self._feature_score - self._label_scores.logsumexp(1)

    def labels(self) -> Tensor:
        """Return p(label | v) [rows, labels]."""
        return self._label_scores.softmax(1)

    def hidden(self) -> Tensor:
        """Return the mean of h given v [rows, hidden], with the label summed out."""
        return mixture_means(self._kernels, self._hidden, self._logits, self._label_weights, self.labels())
