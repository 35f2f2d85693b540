"""The probabilities of a layer's states, for every kind of unit: log p(x) = x · totals − curvature − log-normaliser."""

import math

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.units import Connection, Firing, Parameter

RAREST = 1e-5  # the least chance that a start gives any state


def curvature(connection: Connection, states: Tensor) -> Tensor | float:
    precision = connection.precision
    return 0 if precision is None else states[:, connection.gaussian].square() @ precision / 2


def log_normaliser(kernels: Kernels, connection: Connection, totals: Tensor) -> Tensor:
    logistic = totals[:, : connection.logistic]
    return kernels.softplus_sums(logistic, torch.zeros_like(logistic[:1]))[:, 0] + _of_others(connection, totals)


def compare(kernels: Kernels, connection: Connection, totals: Tensor, targets: Tensor) -> Tensor:
    """Each row's log-probability of the targets. The totals become the errors, targets − means."""
    first = connection.logistic
    log_probabilities = kernels.compare(totals[:, :first], targets[:, :first])
    if connection.is_mixed:
        errors, others = totals[:, first:], targets[:, first:]
        log_probabilities += (errors * others).sum(1) - curvature(connection, targets) - _of_others(connection, totals)
        kernels.fire_others(Firing(totals, totals), connection, None)
        errors.neg_().add_(others)
    return log_probabilities


def log_probability(kernels: Kernels, inputs: Tensor, connection: Connection, states: Tensor) -> Tensor:
    return compare(kernels, connection, kernels.totals(inputs, connection.weight, connection.bias), states)


def bias_for(connection: Connection, means: Tensor) -> Tensor:
    """The totals at which the units have these means."""
    logistic, gaussian, groups = means.tensor_split([connection.logistic, connection.gaussian.stop], -1)
    precision = 1 if connection.precision is None else connection.precision
    return torch.cat([logistic.logit(RAREST), gaussian * precision, groups.clamp(min=RAREST).log()], -1)


def learn_precision(kernels: Kernels, precision: Parameter, excess: Tensor, shares: Tensor, rates: Tensor) -> None:
    """Lower it by Σ share × excess / 2, where the excess is of the data's squares over the model's."""
    kernels.learn_bias(precision, excess, shares * -0.5, None, rates)
    # A standardised column has a variance of 1 in all, and less given the units above. Near 0, means would blow up.
    precision.value.clamp_(min=1)


def _of_others(connection: Connection, totals: Tensor) -> Tensor | float:
    """The log-normaliser of the units that are not logistic."""
    terms = [run.logsumexp(2).sum(1) for run in connection.in_groups(totals)]
    if (precision := connection.precision) is not None:
        terms.append((totals[:, connection.gaussian].square() / precision + (math.tau / precision).log()).sum(1) / 2)
    return sum(terms)
