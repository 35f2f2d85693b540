"""The RBM's learning rule: CD-k or, with persistent chains, PCD-k, either of them centred or not."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.densities import learn_precision
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import gibbs
from hypnic.engine.units import Centres, Firing, Pace, Parameter, Statistics, one_hot


class Phases(NamedTuple):
    """The data's rows above the chains', so that both go through one product."""

    visible: Tensor
    hidden: Tensor  # probabilities
    shares: Tensor  # 1 / rows, then −1 / chains: each phase is a mean over its own rows, and the last batch is short
    chains: Tensor  # their hidden states. Keeping that side, not the visible one, saves PCD a product a step


class ContrastiveDivergence:
    def __init__(self, kernels: Kernels, rbm: Layer, *, chains: int = 0, centres: Centres | None = None) -> None:
        self.kernels, self.rbm, self.centres = kernels, rbm, centres
        self.weight, self.visible_bias, self.hidden_bias = map(
            Parameter.of, (rbm.weight, rbm.visible_bias, rbm.hidden_bias)
        )
        self.precision = None if rbm.precision is None else Parameter.of(rbm.precision)
        self.chains = rbm.weight.new_zeros(chains, len(rbm.hidden_bias)) if chains else None
        self._phases: dict[int, Phases] = {}

    def step(self, features: Tensor, labels: Tensor | None, pace: Pace, noise: Noise) -> Tensor:
        """Learn from one batch [rows, features]. Returns the visible states at which the chains ended."""
        kernels, rbm, rows = self.kernels, self.rbm, len(features)
        v, h, shares, chains = self._phases_for(rows)
        v[:rows, : rbm.features].copy_(features)
        if rbm.classes:
            one_hot(labels, v[:rows, rbm.features :])
        kernels.fire(v[:rows], rbm.up, noise if self.chains is None else None, Firing(h[:rows], chains))
        gibbs(kernels, rbm, Firing(v[rows:], v[rows:]), Firing(h[rows:], chains), pace.gibbs_steps, noise)

        μv, μh, visible_shares, hidden_shares = None, None, shares, shares
        if self.centres:
            μv, μh = self.centres
            # Δb −= ΔW μh and Δc −= μv ΔW, as one factor for each row, so that ΔW need not be stored.
            visible_shares, hidden_shares = kernels.recentre(μh, h, shares, rows), kernels.recentre(μv, v, shares, rows)
        kernels.learn(self.weight, Statistics(v, h, shares, self.centres), pace.rates, noise)
        kernels.learn_bias(self.visible_bias, v, visible_shares, μv, pace.rates)
        kernels.learn_bias(self.hidden_bias, h, hidden_shares, μh, pace.rates)
        if self.precision:
            learn_precision(kernels, self.precision, v[:, rbm.down.gaussian].square(), shares, pace.rates)
        return v[rows:]

    def state(self) -> dict[str, Tensor]:
        state = {
            "top.weight.velocity": self.weight.velocity,
            "top.visible_bias.velocity": self.visible_bias.velocity,
            "top.hidden_bias.velocity": self.hidden_bias.velocity,
        }
        if self.precision:
            state["top.precision.velocity"] = self.precision.velocity
        if self.chains is not None:
            state["top.chains"] = self.chains
        if self.centres:
            state |= {"top.visible_centre": self.centres.inputs, "top.hidden_centre": self.centres.outputs}
        return state

    def _phases_for(self, rows: int) -> Phases:
        if rows not in self._phases:
            empty, (visible, hidden) = self.rbm.weight.new_empty, self.rbm.weight.shape
            chains = empty(rows, hidden) if self.chains is None else self.chains
            shares = torch.cat([empty(rows).fill_(1 / rows), empty(len(chains)).fill_(-1 / len(chains))])
            self._phases[rows] = Phases(empty(len(shares), visible), empty(len(shares), hidden), shares, chains)
        return self._phases[rows]
