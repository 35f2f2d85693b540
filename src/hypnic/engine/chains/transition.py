"""The one interface for moving Markov chains. Training, sampling, imputation and annealing all go through it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from hypnic.engine.noise import Noise
from hypnic.engine.units.block import Activations


class Chains(NamedTuple):
    """Where some chains stand, with one row for each."""

    visible: Activations
    hidden: Activations

    @classmethod
    def of_states(cls, visible: Tensor, hidden: Tensor) -> "Chains":
        """Return chains that keep no means."""
        return cls(Activations.only_states(visible), Activations.only_states(hidden))


class Transition(Protocol):
    def step(self, chains: Chains, noise: Noise) -> None:
        """Move the chains once, in place. It must do the same to the same tensors each time, so it can be recorded."""


@dataclass(frozen=True)
class Clamped:
    """A transition that ends by drawing the visible units, after which the known ones are put back."""

    transition: Transition
    values: Tensor  # [chains, visible]
    known: Tensor  # the same shape

    def step(self, chains: Chains, noise: Noise) -> None:
        self.transition.step(chains, noise)
        means, states = chains.visible
        torch.where(self.known, self.values, states, out=states)
        if means is not states:
            torch.where(self.known, self.values, means, out=means)
