"""Transitions for chains whose visible units lie under directed layers."""

import torch
from torch import Tensor

from hypnic.engine.chains.gibbs import Gibbs
from hypnic.engine.chains.transition import Chains
from hypnic.engine.families.network import Network, layer_log_weight
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.units.block import Activations


class RoundTrip:
    """Goes up to the last layer, sweeps it once with the label left free, and comes down again.

    For an RBM that is exact. Under directed layers it is not, since the way up only approximates the posterior.
    """

    def __init__(self, kernels: Kernels, network: Network, rows: Tensor) -> None:
        """The label starts from its probabilities given the rows."""
        self._kernels = kernels
        *self._lower, top = network.layers
        self._sweep = Gibbs(kernels, top.up, top.down, "visible")

        visible = rows.new_empty(len(rows), top.visible.size)
        hidden = rows.new_empty(len(rows), top.hidden.size)
        self._top = Chains(Activations(torch.empty_like(visible), visible), Activations.only_states(hidden))
        self._features = self._top.visible.columns(slice(top.features.size))
        if top.classes:
            visible[:, top.features.size :] = network.labels(kernels, rows)

    def step(self, chains: Chains, noise: Noise) -> None:
        states = chains.visible.states
        for layer in self._lower:
            states = self._kernels.activate(states, layer.up, noise).states
        self._features.states.copy_(states)

        self._sweep.step(self._top, noise)

        activations = self._features
        for layer in reversed(self._lower):
            activations = self._kernels.activate(activations.states, layer.down, noise)
        chains.visible.means.copy_(activations.means)
        chains.visible.states.copy_(activations.states)


class Metropolis:
    """Proposes all the hidden states from the recognition weights, and takes them by their importance weight.

    The chains' hidden side is the first hidden layer. The visible units are then drawn from it. This is exact.
    """

    def __init__(self, kernels: Kernels, network: Network, count: int) -> None:
        self._kernels = kernels
        self._network = network
        # The log-weight of the layers above the first. It starts at −∞, so that the first proposal is taken.
        self._upper_log_weight = torch.full((count,), -torch.inf, device=network.device)

    def step(self, chains: Chains, noise: Noise) -> None:
        kernels = self._kernels
        first = self._network.layers[0]
        rows = chains.visible.states
        current = chains.hidden.states

        proposal = kernels.activate(rows, first.up, noise).states
        upper_states = self._network.recognise(kernels, proposal, noise, start=1)
        upper_log_weight = self._network.log_weight(kernels, upper_states, start=1)
        log_ratio = upper_log_weight - self._upper_log_weight
        log_ratio += layer_log_weight(kernels, first, rows, proposal) - layer_log_weight(kernels, first, rows, current)

        accepted = kernels.uniform(noise.draw(), log_ratio[:, None]) < log_ratio[:, None].exp()
        current.copy_(proposal.where(accepted, current))
        self._upper_log_weight.copy_(upper_log_weight.where(accepted[:, 0], self._upper_log_weight))
        kernels.activate(current, first.down, noise, chains.visible)
