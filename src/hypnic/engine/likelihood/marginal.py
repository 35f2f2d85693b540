"""Summing out the hidden layers of a small directed network exactly, from the top down."""

from itertools import pairwise

import torch
from torch import Tensor

from hypnic.engine.densities import curvature, log_normaliser
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.partition import binary_states
from hypnic.engine.network import Network
from hypnic.engine.rows import chunk_size
from hypnic.engine.units import Connection

MOST_CELLS = 2**22  # in a table with a line for each state of a layer
MOST_PRODUCTS = 2**36  # of those tables with the states or rows below them: some seconds of work


class Marginal:
    def __init__(self, kernels: Kernels, network: Network) -> None:
        """The network must have a directed layer."""
        for layer in reversed(network.directed):
            units = len(layer.hidden_bias)
            states = binary_states(units, torch.arange(2**units, device=network.device))
            if layer is network.directed[-1]:
                scores = network.feature_scores(kernels, states).double()
            else:
                scores = torch.cat([self.scores(part) for part in states.split(chunk_size(self.width))])
            # Below each of these states, x has the log-probability x · totals − curvature − log-normaliser.
            self._totals = kernels.totals(states, layer.down.weight, layer.down.bias).double()
            self._offsets = scores - log_normaliser(Kernels(), layer.down, self._totals)
            self._down: Connection = layer.down
            self.width: int = len(states)

    @staticmethod
    def is_feasible(network: Network, rows: int) -> bool:
        counts = [2 ** len(layer.hidden_bias) for layer in network.directed]
        pairs = sum(below * above for below, above in pairwise([rows, *counts]))
        # The exponential of a pair costs about as much as 100 products.
        return max(counts) * network.width <= MOST_CELLS and pairs * (network.width + 100) <= MOST_PRODUCTS

    def scores(self, rows: Tensor) -> Tensor:
        """log p(rows) + log Z."""
        return torch.addmm(self._offsets, rows.double(), self._totals.T).logsumexp(1) - curvature(self._down, rows)
