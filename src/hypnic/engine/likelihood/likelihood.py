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
from hypnic.engine.rows import Batch, Rows, chunk_size
from hypnic.engine.task import RowByRow, Task

Method = Literal["enumeration", "ais", "variational_bound", "importance_sampling"]
Nature = Literal["exact", "estimate", "bound"]

NATURES: dict[Method, Nature] = {
    "enumeration": "exact",
    "ais": "estimate",
    "importance_sampling": "estimate",
    "variational_bound": "bound",
}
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
    nature: Nature
    interval: tuple[float, float] | None  # for the method's own randomness
    standard_error: float | None  # for the choice of rows
    bound: float | None
    log_partition: float | None
    effective_samples: float | None


class Likelihood:
    """Of rows with no grey or missing cell, with any label summed out. Run its tasks, and then ask for its result."""

    def __init__(
        self, kernels: Kernels, network: Network, rows: Rows, base_rates: Tensor | None, effort: Effort
    ) -> None:
        """`base_rates` are the means of a DBN's top visible units, where AIS starts."""
        kernels, self._shares = kernels.exact, rows.shares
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

    def result(self, offsets: Tensor | None = None) -> Result:
        """The offsets are added to the rows' log-likelihoods."""
        log_z, shares = self._log_partition(), self._shares
        offsets = torch.zeros_like(shares) if offsets is None else offsets.to(shares)
        scores, variance, effective_samples, bound = self._rows.results[:, 0], log_z.variance, log_z.effective, None
        if self._draws_codes:
            codes = _Codes(*self._rows.results.T)
            bound = float(shares @ (codes.bound + offsets)) - log_z.value
            if self._method == "variational_bound":
                scores, variance = codes.bound, variance + float(shares**2 @ codes.bound_variance)
            else:
                variance, effective_samples = float(shares**2 @ codes.variance), float(shares @ codes.effective)

        scores = scores + offsets
        mean, margin, rows = float(shares @ scores) - log_z.value, INTERVAL * variance**0.5, len(scores)
        spread = float(shares**2 @ (scores - shares @ scores) ** 2)
        return Result(
            log_likelihood=mean,
            method=self._method,
            nature=NATURES[self._method],
            interval=None if self._method == "enumeration" else (mean - margin, mean + margin),
            standard_error=(spread * rows / (rows - 1)) ** 0.5 if rows > 1 else None,
            bound=bound,
            log_partition=log_z.value if self._partition else None,
            effective_samples=effective_samples,
        )

    @property
    def _method(self) -> Method:
        if self._draws_codes:
            return "variational_bound" if self._partition else "importance_sampling"
        return "ais" if isinstance(self._partition, Annealing) else "enumeration"

    def _log_partition(self) -> "_LogPartition":
        if isinstance(self._partition, Annealing):
            return _LogPartition(*map(float, self._partition.estimate()))
        return _LogPartition(float(self._partition.log_partition) if self._partition else 0)


class _LogPartition(NamedTuple):
    value: float
    variance: float = 0
    effective: float | None = None


class _Codes(NamedTuple):
    """What the codes drawn for each row say of its log p(v) + log Z."""

    estimate: Tensor
    variance: Tensor
    effective: Tensor
    bound: Tensor
    bound_variance: Tensor


def _drawing_codes(kernels: Kernels, network: Network, rows: Rows, effort: Effort) -> RowByRow:
    at_once = chunk_size(network.width)

    def numbers(chunk: Batch, noise: Noise) -> Tensor:
        counts = [min(at_once, effort.samples - done) for done in range(0, effort.samples, at_once)]
        log_weights = torch.cat([network.log_weights(kernels, chunk.rows, count, noise) for count in counts]).double()
        bound = log_weights.mean(0), log_weights.var(0) / effort.samples
        return torch.stack([*Estimate.from_log_weights(log_weights), *bound], 1)

    return RowByRow("rows", rows, network.width * effort.samples, len(_Codes._fields), numbers, effort.seed + 1)
