"""Summing out the hidden layers of a small directed network exactly, from the top down."""

from itertools import pairwise

import torch
from torch import Tensor

from hypnic.engine.densities import log_normaliser
from hypnic.engine.evaluation.partition import binary_states
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.rows import chunk_size

MOST_CELLS = 2**22  # in a table with a line for each state of a layer
MOST_PRODUCTS = 2**36  # of those tables with the states or rows below them: some seconds of work
EXPONENTIAL_COST = 100  # in products


class Marginal:
    """The distribution of the units below a directed layer: a mixture, with a component for each state above it."""

    def __init__(self, kernels: Kernels, layer: Layer, states: Tensor, scores: Tensor) -> None:
        """Take all the states of the layer's hidden units, and log p(state) + log Z for each."""
        self.components = len(states)
        self._units = layer.visible
        self._logits = kernels.logits(states, layer.down.weight, layer.down.bias).double()
        self._offsets = scores - log_normaliser(Kernels(), layer.visible, self._logits)

    @classmethod
    def of(cls, kernels: Kernels, network: Network) -> "Marginal":
        """Return the distribution of the rows. The network must have a directed layer."""
        top, *lower = reversed(network.directed)
        states = _all_hidden_states(top)
        marginal = cls(kernels, top, states, network.feature_scores(kernels, states).double())
        for layer in lower:
            states = _all_hidden_states(layer)
            chunks = states.split(chunk_size(marginal.components))
            marginal = cls(kernels, layer, states, torch.cat([marginal.scores(chunk) for chunk in chunks]))
        return marginal

    @staticmethod
    def is_feasible(network: Network, rows: int) -> bool:
        if not all(layer.hidden.are_binary for layer in network.directed):
            return False
        counts = [2**layer.hidden.size for layer in network.directed]
        pairs = sum(below * above for below, above in pairwise([rows, *counts]))
        fits_memory = max(counts) * network.width <= MOST_CELLS
        return bool(fits_memory and pairs * (network.width + EXPONENTIAL_COST) <= MOST_PRODUCTS)

    def scores(self, rows: Tensor) -> Tensor:
        """Return log p(rows) + log Z."""
        by_component = torch.addmm(self._offsets, rows.double(), self._logits.T)
        return by_component.logsumexp(1) - self._units.self_energy(rows)


def _all_hidden_states(layer: Layer) -> Tensor:
    units = layer.hidden.size
    return binary_states(units, torch.arange(2**units, device=layer.weight.device))
