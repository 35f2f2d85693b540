"""The RBM's learning rule: CD-k or, with persistent chains, PCD-k, either of them centred or not."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import gibbs
from hypnic.engine.units import Pace, Parameter

CENTRE_RATE = 0.01


class Centres(NamedTuple):
    """Running means of the units under the data."""

    visible: Tensor
    hidden: Tensor


class ContrastiveDivergence:
    def __init__(self, kernels: Kernels, rbm: Layer, *, chains: int = 0, centres: Centres | None = None) -> None:
        self.kernels, self.rbm, self.centres = kernels, rbm, centres
        self.weight, self.visible_bias, self.hidden_bias = map(
            Parameter.of, (rbm.weight, rbm.visible_bias, rbm.hidden_bias)
        )
        # Keeping the chains' hidden side, not their visible one, saves a product a step.
        self.chains = rbm.weight.new_zeros(chains, len(rbm.hidden_bias)) if chains else None

    def step(self, visible: Tensor, pace: Pace, noise: Noise) -> Tensor:
        """Learn from one batch [rows, visible]. Returns the visible states at which the chains ended."""
        data = self.kernels.fire(visible, self.rbm.up, noise if self.chains is None else None)
        start = data.states if self.chains is None else self.chains
        fantasy, fantasy_hidden = gibbs(self.kernels, self.rbm, start, pace.gibbs_steps, noise)
        if self.chains is not None:
            self.chains.copy_(fantasy_hidden.states)

        # Both phases go through one product. Each is a mean over its own rows: the last batch is short.
        below = torch.cat([visible, fantasy.states])
        above = torch.cat([data.probabilities, fantasy_hidden.probabilities])
        shares = visible.new_full((len(below), 1), -1 / len(start))
        shares[: len(visible)].fill_(1 / len(visible))

        learn = self.kernels.learn
        if self.centres is None:
            learn(self.weight, below, above * shares, pace.rates)
            learn(self.visible_bias, shares, below, pace.rates)
            learn(self.hidden_bias, shares, above, pace.rates)
        else:
            μv, μh = self.centres
            μv.lerp_(visible.mean(0), CENTRE_RATE)
            μh.lerp_(data.probabilities.mean(0), CENTRE_RATE)
            v, h = below - μv, above.sub_(μh)
            # Δb −= ΔW μh and Δc −= μv ΔW, as one factor for each row, so that ΔW need not be read again.
            learn(self.weight, below, h * shares, pace.rates, centre=μv)
            learn(self.visible_bias, shares - shares * (h @ μh)[:, None], v, pace.rates)
            learn(self.hidden_bias, shares - shares * (v @ μv)[:, None], h, pace.rates)
        return fantasy.states

    def state(self) -> dict[str, Tensor]:
        state = {
            "top.weight.velocity": self.weight.velocity,
            "top.visible_bias.velocity": self.visible_bias.velocity,
            "top.hidden_bias.velocity": self.hidden_bias.velocity,
        }
        if self.chains is not None:
            state["top.chains"] = self.chains
        if self.centres is not None:
            state |= {"top.visible_centre": self.centres.visible, "top.hidden_centre": self.centres.hidden}
        return state
