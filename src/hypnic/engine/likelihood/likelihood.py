"""Choosing a method for a network's likelihood, and putting its parts together."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.marginal import Marginal
from hypnic.engine.likelihood.partition import Annealing, Enumeration, Estimate
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import CHUNK_CELLS, Batch, Rows
from hypnic.engine.task import RowByRow, Task

Method = Literal["enumeration", "ais", "variational_bound", "importance_sampling"]

INTERVAL = 1.96  # standard errors, for 95%


class Effort(NamedTuple):
    chains: int
    steps: int
    samples: int  # codes for each row
    seed: int
    enumerate: bool = True  # where that is feasible


class Result(NamedTuple):
    """In nats a row."""

    log_likelihood: float
    method: Method
    nature: Literal["exact", "estimate", "bound"]
    interval: tuple[float, float] | None  # for the method's own randomness
    standard_error: float | None  # for the choice of rows
    bound: float | None
    log_partition: float | None
    effective_samples: float | None


class Likelihood:
    """Of binary rows, with any label summed out. Run its tasks, and then ask for its result."""

    def __init__(
        self, kernels: Kernels, network: Network, rows: Rows, base_rates: Tensor | None, effort: Effort
    ) -> None:
        """`base_rates` are the means of a DBN's top visible units, where AIS starts."""
        kernels = kernels.exact
        self._partition: Enumeration | Annealing | None = None
        if isinstance(network, DBN) and base_rates is not None:
            if effort.enumerate and Enumeration.is_feasible(network.top):
                self._partition = Enumeration(kernels, network.top)
            else:
                self._partition = Annealing(kernels, network.top, base_rates, effort.chains, effort.steps, effort.seed)

        self._draws_codes = bool(network.directed) and not (
            effort.enumerate and Marginal.is_feasible(network, len(rows))
        )
        if self._draws_codes:
            self._rows = _drawing_codes(kernels, network, rows, effort)
        elif network.directed:
            marginal = Marginal(kernels, network)
            width = max(marginal.width, network.width)
            self._rows = RowByRow("rows", rows, width, 1, lambda chunk, _: marginal.scores(chunk.rows)[:, None])
        else:
            self._rows = RowByRow(
                "rows", rows, network.width, 1, lambda chunk, _: network.feature_scores(kernels, chunk.rows)[:, None]
            )
        self.tasks: list[Task] = [self._partition, self._rows] if self._partition else [self._rows]

    def result(self) -> Result:
        method: Method = "enumeration"
        log_partition, variance, effective_samples, bound = 0.0, 0.0, None, None
        if isinstance(self._partition, Annealing):
            method, (log_partition, variance, effective_samples) = "ais", map(float, self._partition.estimate())
        elif self._partition:
            log_partition = float(self._partition.log_partition)

        scores = self._rows.results[:, 0]
        if self._draws_codes:
            estimates, variances, effective, bounds, bound_variances = self._rows.results.T
            bound = float(bounds.mean()) - log_partition
            if self._partition:
                method, scores, variances = "variational_bound", bounds, bound_variances
            else:
                method, scores, effective_samples = "importance_sampling", estimates, float(effective.mean())
            variance += float(variances.mean()) / len(scores)

        mean, margin = float(scores.mean()) - log_partition, INTERVAL * variance**0.5
        return Result(
            log_likelihood=mean,
            method=method,
            nature="exact" if method == "enumeration" else "bound" if method == "variational_bound" else "estimate",
            interval=None if method == "enumeration" else (mean - margin, mean + margin),
            standard_error=float(scores.std()) / len(scores) ** 0.5 if len(scores) > 1 else None,
            bound=bound,
            log_partition=log_partition if self._partition else None,
            effective_samples=effective_samples,
        )


def _drawing_codes(kernels: Kernels, network: Network, rows: Rows, effort: Effort) -> RowByRow:
    """For each row: an `Estimate` by importance sampling, and the variational bound with its variance."""
    at_once = max(1, CHUNK_CELLS // network.width)

    def numbers(chunk: Batch, noise: Noise) -> Tensor:
        counts = [min(at_once, effort.samples - done) for done in range(0, effort.samples, at_once)]
        log_weights = torch.cat([network.log_weights(kernels, chunk.rows, count, noise) for count in counts]).double()
        bound = log_weights.mean(0), log_weights.var(0) / effort.samples
        return torch.stack([*Estimate.from_log_weights(log_weights), *bound], 1)

    return RowByRow("rows", rows, network.width * effort.samples, 5, numbers, effort.seed + 1)
