"""An RBM's log Z: the sum over all of its states, or an estimate by annealed importance sampling (AIS)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.densities import bias_for, curvature, log_normaliser
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import Posterior
from hypnic.engine.rows import CHUNK_CELLS, chunk_size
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
        self._size = chunk_size(max(rbm.weight.shape))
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
            scores = states @ rbm.hidden_bias + log_normaliser(kernels, rbm.down, totals)
        else:
            scores = -Posterior(kernels, rbm, states).free_energy()
        self.log_partition.copy_(self.log_partition.logaddexp(scores.double().logsumexp(0)))

    def state(self) -> dict[str, Tensor]:
        return {"log_partition": self.log_partition}


class Annealing(Task):
    """From independent visible units to the RBM (Salakhutdinov and Murray 2008).

    At the inverse temperature β, v has the unnormalised log-probability v·(a + β (b − a)) + Σ softplus(β (vW + c)).
    Gaussian units start with a precision of 1, which moves toward their own as the bias does.
    """

    name = "annealing"

    def __init__(self, kernels: Kernels, rbm: Layer, base_rates: Tensor, chains: int, steps: int, seed: int) -> None:
        """The base rates are those of the visible units. With others than the data's, AIS can be far out."""
        self.steps, self._rbm, self._kernels, device = steps, rbm, kernels, rbm.weight.device
        self.cost = chains * max(rbm.weight.shape) / CHUNK_CELLS
        start = rbm.of_kinds(0 if rbm.precision is None else len(rbm.precision), rbm.groups).down
        base, noise = bias_for(start, base_rates), Noise(seed, device)
        start = start._replace(weight=torch.zeros_like(base[None]), bias=base)
        self._start, self._noise = start, noise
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
            slope, tempered = visible @ gap, start._replace(weight=down, bias=base.addcmul(gap, β))
            if rbm.precision is not None:
                slope += curvature(start, visible) - curvature(rbm.down, visible)
                tempered = tempered._replace(precision=(rbm.precision - 1) * β + 1)
            log_weights.add_(rise[:, 0].addcmul_(slope, β - last))
            hidden = kernels.fire(visible * β, Connection(rbm.weight, rbm.hidden_bias * β), noise).states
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
        start = hidden + log_normaliser(self._kernels, self._start, self._start.bias[None])
        return Estimate.from_log_weights(self._log_weights + start)


def _terms(rbm: Layer) -> tuple[float, float]:
    (visible, hidden), mixed = rbm.weight.shape, rbm.without_label().down.is_mixed
    return 2**hidden * visible, math.inf if mixed else 2**rbm.features * hidden * (rbm.classes or 1)
