"""Choosing a method for a network's likelihood, and putting its parts together."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from hypnic.engine.evaluation.estimate import Estimate
from hypnic.engine.evaluation.marginal import Marginal
from hypnic.engine.evaluation.partition import Annealing, Enumeration
from hypnic.engine.evaluation.tasks import RowByRow, Task
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet, chunk_size

Method = Literal["enumeration", "ais", "variational_bound", "importance_sampling"]
Nature = Literal["exact", "estimate", "bound"]

NATURES: dict[Method, Nature] = {
    "enumeration": "exact",
    "ais": "estimate",
    "importance_sampling": "estimate",
    "variational_bound": "bound",
}
INTERVAL = 1.96  # standard errors, for 95%


class LikelihoodOptions(NamedTuple):
    chains: int  # of AIS,
    steps: int  # and the steps of each
    samples: int  # of the hidden states, for each row
    seed: int
    enumerate: bool = True  # where that is feasible


class LikelihoodResult(NamedTuple):
    """In nats a row."""

    log_likelihood: float
    method: Method
    nature: Nature
    interval: tuple[float, float] | None  # for the method's own randomness
    standard_error: float | None  # for the choice of rows
    bound: float | None
    log_partition: float | None
    effective_samples: float | None


class _LogPartition(NamedTuple):
    value: float
    variance: float = 0
    effective_samples: float | None = None


class _SampledScores(NamedTuple):
    """What the hidden states drawn for each row say of its log p(v) + log Z."""

    estimate: Tensor
    variance: Tensor
    effective_samples: Tensor
    bound: Tensor
    bound_variance: Tensor


class Likelihood:
    """The likelihood of rows with no grey or missing cell, with any label summed out.

    It has two parts: each row's *score*, log p(v) + log Z, and log Z. Run its tasks, and then ask for its result.
    """

    def __init__(
        self, kernels: Kernels, network: Network, rows: RowSet, base_rates: Tensor | None, options: LikelihoodOptions
    ) -> None:
        """`base_rates` are the means of the top RBM's visible units, where AIS starts."""
        kernels = kernels.exact
        self._row_weights = rows.row_weights

        self._partition: Enumeration | Annealing | None = None
        if network.rbm and base_rates is not None:
            if options.enumerate and Enumeration.is_feasible(network.rbm):
                self._partition = Enumeration(kernels, network.rbm)
            else:
                self._partition = Annealing(
                    kernels, network.rbm, base_rates, options.chains, options.steps, options.seed
                )

        is_exact = not network.directed or (options.enumerate and Marginal.is_feasible(network, len(rows)))
        self._is_sampled = not is_exact
        if is_exact:
            self._scores = _exact_scores(kernels, network, rows)
        else:
            self._scores = _sampled_scores(kernels, network, rows, options)
        self.tasks: list[Task] = [self._partition, self._scores] if self._partition else [self._scores]

    def result(self, offsets: Tensor | None = None) -> LikelihoodResult:
        """Return the result, with the offsets added to the rows' log-likelihoods."""
        weights = self._row_weights
        offsets = torch.zeros_like(weights) if offsets is None else offsets.to(weights)
        log_z = self._log_partition()
        scores = self._scores.results[:, 0]
        variance = log_z.variance
        effective_samples = log_z.effective_samples
        bound = None
        if self._is_sampled:
            sampled = _SampledScores(*self._scores.results.T)
            bound = float(weights @ (sampled.bound + offsets)) - log_z.value
            if self._method == "variational_bound":
                scores = sampled.bound
                variance += float(weights**2 @ sampled.bound_variance)
            else:
                variance = float(weights**2 @ sampled.variance)
                effective_samples = float(weights @ sampled.effective_samples)

        scores = scores + offsets
        mean = float(weights @ scores) - log_z.value
        margin = INTERVAL * variance**0.5
        return LikelihoodResult(
            log_likelihood=mean,
            method=self._method,
            nature=NATURES[self._method],
            interval=None if self._method == "enumeration" else (mean - margin, mean + margin),
            standard_error=_standard_error(scores, weights),
            bound=bound,
            log_partition=log_z.value if self._partition else None,
            effective_samples=effective_samples,
        )

    @property
    def _method(self) -> Method:
        if self._is_sampled:
            return "variational_bound" if self._partition else "importance_sampling"
        return "ais" if isinstance(self._partition, Annealing) else "enumeration"

    def _log_partition(self) -> _LogPartition:
        if self._partition is None:
            return _LogPartition(0)
        if isinstance(self._partition, Annealing):
            return _LogPartition(*map(float, self._partition.estimate()))
        return _LogPartition(float(self._partition.log_partition))


def _standard_error(values: Tensor, weights: Tensor) -> float | None:
    count = len(values)
    if count < 2:
        return None
    variance = float(weights**2 @ (values - weights @ values) ** 2)
    return float((variance * count / (count - 1)) ** 0.5)


def _exact_scores(kernels: Kernels, network: Network, rows: RowSet) -> RowByRow:
    marginal = Marginal.of(kernels, network) if network.directed else None

    def scores(chunk: Batch, _: Noise) -> Tensor:
        if marginal:
            return marginal.scores(chunk.units)[:, None]
        return network.feature_scores(kernels, chunk.units)[:, None]

    return RowByRow("rows", rows, scores, width=max(network.width, marginal.components if marginal else 0))


def _sampled_scores(kernels: Kernels, network: Network, rows: RowSet, options: LikelihoodOptions) -> RowByRow:
    samples = options.samples
    at_once = chunk_size(network.width)
    counts = [min(at_once, samples - done) for done in range(0, samples, at_once)]

    def scores(chunk: Batch, noise: Noise) -> Tensor:
        parts = [network.draw_log_weights(kernels, chunk.units, count, noise) for count in counts]
        log_weights = torch.cat(parts).double()  # [samples, rows]
        estimate = Estimate.from_log_weights(log_weights)
        sampled = _SampledScores(*estimate, bound=log_weights.mean(0), bound_variance=log_weights.var(0) / samples)
        return torch.stack(sampled, 1)

    numbers = len(_SampledScores._fields)
    return RowByRow("rows", rows, scores, width=network.width * samples, numbers=numbers, seed=options.seed + 1)
