"""An RBM's log Z: the sum over all of its states, or an estimate by annealed importance sampling (AIS)."""

import math

import torch
from torch import Tensor

from hypnic.engine.chains.gibbs import Gibbs
from hypnic.engine.chains.transition import Chains
from hypnic.engine.densities import log_normaliser, shifted_log_normalisers
from hypnic.engine.evaluation.estimate import Estimate
from hypnic.engine.evaluation.tasks import Task
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.posterior import RbmPosterior
from hypnic.engine.kernels.plain import Kernels, Step
from hypnic.engine.noise import Noise
from hypnic.engine.rows import CHUNK_CELLS, chunk_size
from hypnic.engine.units.connection import Connection, no_inputs

MOST_TERMS = 2**32  # states of one side × units of the other: some seconds of work


def binary_states(units: int, numbers: Tensor) -> Tensor:
    """Return the states [numbers, units] that spell these numbers in binary."""
    places = torch.arange(units, device=numbers.device)
    return (numbers[:, None] >> places & 1).float()


class Enumeration(Task):
    """Sums over the states of whichever binary side makes less work."""

    name = "enumeration"

    def __init__(self, kernels: Kernels, rbm: Layer) -> None:
        self._kernels = kernels
        self._rbm = rbm
        self._over_hidden = _terms_over_hidden(rbm) <= _terms_over_features(rbm)
        self._units = rbm.hidden.size if self._over_hidden else rbm.features.size
        self._chunk_size = chunk_size(max(rbm.weight.shape))
        self.steps = math.ceil(2**self._units / self._chunk_size)
        self.log_partition = rbm.weight.new_full((1,), -torch.inf, dtype=torch.float64)

    @staticmethod
    def is_feasible(rbm: Layer) -> bool:
        return min(_terms_over_hidden(rbm), _terms_over_features(rbm)) <= MOST_TERMS

    def step(self, index: int) -> None:
        rbm = self._rbm
        start = index * self._chunk_size
        stop = min(start + self._chunk_size, 2**self._units)
        states = binary_states(self._units, torch.arange(start, stop, device=rbm.weight.device))
        if self._over_hidden:
            logits = self._kernels.logits(states, rbm.weight.T, rbm.visible_bias)
            scores = states @ rbm.hidden_bias + log_normaliser(self._kernels, rbm.visible, logits)
        else:
            scores = -RbmPosterior(self._kernels, rbm, states).free_energy()
        self.log_partition.copy_(self.log_partition.logaddexp(scores.double().logsumexp(0)))

    def state(self) -> dict[str, Tensor]:
        return {"log_partition": self.log_partition}


def _terms_over_hidden(rbm: Layer) -> float:
    return 2**rbm.hidden.size * rbm.visible.size if rbm.hidden.are_binary else math.inf


def _terms_over_features(rbm: Layer) -> float:
    return 2**rbm.features.size * rbm.hidden.size * (rbm.classes or 1) if rbm.features.are_binary else math.inf


class Annealing(Task):
    """Anneals from independent visible units to the RBM (Salakhutdinov and Murray 2008).

    At the inverse temperature β, v has the unnormalised log-probability v·(a + β (b − a)) + Σ softplus(β (vW + c)),
    where a is the bias of the start. The visible units' own parameters move from their untrained values as a does.
    """

    name = "annealing"

    def __init__(self, kernels: Kernels, rbm: Layer, base_rates: Tensor, chains: int, steps: int, seed: int) -> None:
        """The base rates are the visible units' means at the start. With others than the data's, AIS can be far out."""
        self.steps = steps
        self.cost = chains * max(rbm.weight.shape) / CHUNK_CELLS
        self._kernels = kernels
        self._rbm = rbm
        self._noise = Noise(seed, rbm.weight.device)

        untrained = rbm.visible.untrained()
        bias = untrained.logits_for(base_rates[None])[0]
        self._start = Connection.of_bias(bias, untrained)
        self._visible = kernels.activate(no_inputs(chains, bias), self._start, self._noise).states
        self._noise.advance()
        self._log_weights = bias.new_zeros(chains, dtype=torch.float64)

        # Closer together near the end, where the chains mix most slowly.
        self._schedule = (1 - torch.linspace(1, 0, steps + 1, dtype=torch.float64) ** 2).to(bias)
        self._betas = bias.new_zeros(2)  # the last and the next
        step = _annealing_step(kernels, rbm, self._start, self._visible, self._log_weights, self._betas, self._noise)
        self._anneal = kernels.repeatable(step)

    def step(self, index: int) -> None:
        self._betas.copy_(self._schedule[index : index + 2])
        self._anneal()

    def state(self) -> dict[str, Tensor]:
        return {"visible": self._visible, "log_weights": self._log_weights, "noise": self._noise.counter}

    def estimate(self) -> Estimate:
        no_logits = torch.zeros_like(self._rbm.hidden_bias[None], dtype=torch.float64)
        of_hidden = float(log_normaliser(Kernels(), self._rbm.hidden, no_logits))
        of_visible = log_normaliser(self._kernels, self._start.units, self._start.bias[None])
        return Estimate.from_log_weights(self._log_weights + (of_hidden + of_visible))


def _annealing_step(
    kernels: Kernels, rbm: Layer, start: Connection, visible: Tensor, log_weights: Tensor, betas: Tensor, noise: Noise
) -> Step:
    """Return a step that weighs the chains for the move from one β to the next, and then sweeps them at the next."""
    chains = Chains.of_states(visible, visible.new_empty(len(visible), rbm.hidden.size))
    down_weight = kernels.for_reuse(rbm.weight.T)
    bias_gap = rbm.visible_bias - start.bias
    final_parameters = rbm.visible.parameters()
    no_shift = torch.zeros_like(rbm.weight[:1])
    last_beta, beta = betas

    def weigh() -> None:
        logits = kernels.logits(visible, rbm.weight, rbm.hidden_bias)
        gain = shifted_log_normalisers(kernels, rbm.hidden, logits * beta, no_shift)
        gain.sub_(shifted_log_normalisers(kernels, rbm.hidden, logits * last_beta, no_shift))
        slope = visible @ bias_gap
        if final_parameters:
            slope += start.units.self_energy(visible) - rbm.visible.self_energy(visible)
        log_weights.add_(gain[:, 0].addcmul_(slope, beta - last_beta))

    def sweep() -> None:
        units = start.units.map_tensors(lambda name, first: (final_parameters[name] - first) * beta + first)
        down = Connection(down_weight, start.bias.addcmul(bias_gap, beta), units)
        up = rbm.up._replace(bias=rbm.hidden_bias * beta)
        Gibbs(kernels, up, down, "visible", coupling=beta).step(chains, noise)

    def step() -> None:
        weigh()
        sweep()
        noise.advance()

    return step
