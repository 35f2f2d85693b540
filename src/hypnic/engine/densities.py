"""Probabilities of the states of units of any kind. The leading Bernoulli units go through fused kernels."""

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.units.block import Activations
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.units import Units


def log_normaliser(kernels: Kernels, units: Units, logits: Tensor) -> Tensor:
    """Return one number for each row."""
    no_shift = torch.zeros_like(logits[:1])
    return shifted_log_normalisers(kernels, units, logits, no_shift)[:, 0]


def shifted_log_normalisers(kernels: Kernels, units: Units, logits: Tensor, shifts: Tensor) -> Tensor:
    """Return the log-normaliser [rows, shifts] of each row's logits plus each of the shifts [shifts, units]."""
    if units.are_binary:
        return kernels.softplus_sums(logits, shifts)
    first = units.leading_bernoulli
    others = [_log_normaliser_of_others(units, logits + shift) for shift in shifts]
    return kernels.softplus_sums(logits[:, :first], shifts[:, :first]) + torch.stack(others, 1)


def mixture_means(kernels: Kernels, units: Units, logits: Tensor, shifts: Tensor, probabilities: Tensor) -> Tensor:
    """Return the units' means, if each row's logits gain one of the shifts with these probabilities [rows, shifts]."""
    if units.are_binary:
        return kernels.sigmoid_mixture(logits, shifts, probabilities)
    means = torch.zeros_like(logits)
    for probability, shift in zip(probabilities.T, shifts, strict=True):
        means.addcmul_(probability[:, None], units.means(logits + shift))
    return means


def prediction_errors(kernels: Kernels, units: Units, logits: Tensor, targets: Tensor) -> Tensor:
    """Turn the logits into the errors, targets − means, in place. Return each row's log-probability of its targets."""
    first = units.leading_bernoulli
    log_probabilities = kernels.bernoulli_errors(logits[:, :first], targets[:, :first])
    if units.are_binary:
        return log_probabilities
    agreement = (logits[:, first:] * targets[:, first:]).sum(1)
    log_probabilities += agreement - units.self_energy(targets) - _log_normaliser_of_others(units, logits)
    for span, block in units.other_spans:
        kernels.activate_block(block, span, Activations(logits, logits), None)
    logits[:, first:].neg_().add_(targets[:, first:])
    return log_probabilities


def log_probability(kernels: Kernels, inputs: Tensor, connection: Connection, states: Tensor) -> Tensor:
    """Return log p(states | inputs) for each row."""
    logits = kernels.logits(inputs, connection.weight, connection.bias)
    return prediction_errors(kernels, connection.units, logits, states)


def _log_normaliser_of_others(units: Units, logits: Tensor) -> Tensor:
    first, *rest = (block.log_normaliser(logits[:, span]) for span, block in units.other_spans)
    return sum(rest, first)
