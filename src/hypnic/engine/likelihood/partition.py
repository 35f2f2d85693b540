"""An RBM's log Z: the sum over all of its states, or an estimate by annealed importance sampling (AIS)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import Posterior
from hypnic.engine.rows import CHUNK_CELLS
from hypnic.engine.task import Task
from hypnic.engine.units import Connection, Firing, nothing

MOST_TERMS = 2**32  # states of one side × units of the other: some seconds of work


class Estimate(NamedTuple):
    value: Tensor
    variance: Tensor
    effective_samples: Tensor

    @classmethod
    def from_log_weights(cls, log_weights: Tensor) -> "Estimate":
        """The log of the mean weight, along the first axis."""
        count, concentration = len(log_weights), log_weights.softmax(0).square().sum(0)
        return cls(
            log_weights.logsumexp(0) - math.log(count), (concentration - 1 / count).clamp(min=0), 1 / concentration
        )


def binary_states(units: int, numbers: Tensor) -> Tensor:
    return (numbers[:, None] >> torch.arange(units, device=numbers.device) & 1).float()


class Enumeration(Task):
    """Over the side that makes less work."""

    name = "enumeration"

    def __init__(self, kernels: Kernels, rbm: Layer) -> None:
        self._kernels, self._rbm = kernels, rbm
        self._over_hidden = _terms(rbm)[0] <= _terms(rbm)[1]
        self._units = len(rbm.hidden_bias) if self._over_hidden else rbm.features
        self._size = max(1, CHUNK_CELLS // max(rbm.weight.shape))
        self.steps = -(-(2**self._units) // self._size)
        self.log_partition = rbm.weight.new_full((1,), -torch.inf, dtype=torch.float64)

    @staticmethod
    def is_feasible(rbm: Layer) -> bool:
        return min(_terms(rbm)) <= MOST_TERMS

    def step(self, index: int) -> None:
        kernels, rbm, first = self._kernels, self._rbm, index * self._size
        numbers = torch.arange(first, min(first + self._size, 2**self._units), device=rbm.weight.device)
        states = binary_states(self._units, numbers)
        if self._over_hidden:
            totals = kernels.totals(states, rbm.weight.T, rbm.visible_bias)
            scores = states @ rbm.hidden_bias + _log_sum_over_visible(kernels, rbm, totals)
        else:
            scores = -Posterior(kernels, rbm, states).free_energy()
        self.log_partition.copy_(self.log_partition.logaddexp(scores.double().logsumexp(0)))

    def state(self) -> dict[str, Tensor]:
        return {"log_partition": self.log_partition}


class Annealing(Task):
    """From independent visible units to the RBM (Salakhutdinov and Murray 2008).

    At the inverse temperature β, v has the unnormalised log-probability v·(a + β (b − a)) + Σ softplus(β (vW + c)).
    """

    name = "annealing"

    def __init__(self, kernels: Kernels, rbm: Layer, base_rates: Tensor, chains: int, steps: int, seed: int) -> None:
        """The base rates are those of the visible units. With others than the data's, AIS can be far out."""
        self.steps, self._rbm, self._kernels, device = steps, rbm, kernels, rbm.weight.device
        self.cost = chains * max(rbm.weight.shape) / CHUNK_CELLS
        base = self._base = torch.cat([base_rates[: rbm.features].logit(), base_rates[rbm.features :].log()])
        noise = self._noise = Noise(seed, device)
        start = Connection.of_bias(base)._replace(softmax=rbm.classes)
        visible = self._visible = kernels.fire(nothing(chains, base), start, noise).states
        noise.advance()
        log_weights = self._log_weights = base.new_zeros(chains, dtype=torch.float64)
        # Closer together near the end, where the chains mix most slowly.
        self._schedule = (1 - torch.linspace(1, 0, steps + 1, dtype=torch.float64) ** 2).to(base)
        betas = self._betas = base.new_zeros(2)  # the last and the next
        down, gap, no_shift = kernels.for_reuse(rbm.weight.T), rbm.visible_bias - base, torch.zeros_like(rbm.weight[:1])

        def anneal() -> None:
            last, β = betas[0], betas[1]
            totals = kernels.totals(visible, rbm.weight, rbm.hidden_bias)
            rise = kernels.softplus_sums(totals * β, no_shift).sub_(kernels.softplus_sums(totals * last, no_shift))
            log_weights.add_(rise[:, 0].addcmul_(visible @ gap, β - last))
            hidden = kernels.fire(visible * β, Connection(rbm.weight, rbm.hidden_bias * β), noise).states
            tempered = Connection(down, base.addcmul(gap, β), rbm.classes)
            kernels.fire(hidden.mul_(β), tempered, noise, Firing(visible, visible))
            noise.advance()

        self._anneal = kernels.repeatable(anneal)

    def step(self, index: int) -> None:
        self._betas.copy_(self._schedule[index : index + 2])
        self._anneal()

    def state(self) -> dict[str, Tensor]:
        return {"visible": self._visible, "log_weights": self._log_weights, "noise": self._noise.counter}

    def estimate(self) -> Estimate:
        hidden = len(self._rbm.hidden_bias) * math.log(2)
        start = hidden + _log_sum_over_visible(self._kernels, self._rbm, self._base[None])
        return Estimate.from_log_weights(self._log_weights + start)


def _terms(rbm: Layer) -> tuple[int, int]:
    visible, hidden = rbm.weight.shape
    return 2**hidden * visible, 2**rbm.features * hidden * (rbm.classes or 1)


def _log_sum_over_visible(kernels: Kernels, rbm: Layer, totals: Tensor) -> Tensor:
    """log Σ exp(v · totals) over the visible states."""
    features = totals[:, : rbm.features]
    sums = kernels.softplus_sums(features, torch.zeros_like(features[:1]))[:, 0]
    return sums + totals[:, rbm.features :].logsumexp(1) if rbm.classes else sums
