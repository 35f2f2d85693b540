"""The block Gibbs sweep of an RBM."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from hypnic.engine.chains.transition import Chains
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.units.connection import Connection


@dataclass(frozen=True)
class Gibbs:
    """Draws each side given the other. Visible units past the end of `down`, such as a label's, stay as they are."""

    kernels: Kernels
    up: Connection
    down: Connection
    starts_from: Literal["visible", "hidden"]  # the side that carries a chain from one step to the next
    coupling: Tensor | None = None  # a factor of the weights, for annealing

    def step(self, chains: Chains, noise: Noise) -> None:
        if self.starts_from == "visible":
            self._draw_hidden(chains, noise)
            self._draw_visible(chains, noise)
        else:
            self._draw_visible(chains, noise)
            self._draw_hidden(chains, noise)

    def _draw_hidden(self, chains: Chains, noise: Noise) -> None:
        self.kernels.activate(self._coupled(chains.visible.states), self.up, noise, chains.hidden)

    def _draw_visible(self, chains: Chains, noise: Noise) -> None:
        free = chains.visible.columns(slice(self.down.units.size))
        self.kernels.activate(self._coupled(chains.hidden.states), self.down, noise, free)

    def _coupled(self, states: Tensor) -> Tensor:
        # Scaling the states is cheaper than scaling the weights.
        return states if self.coupling is None else states * self.coupling
