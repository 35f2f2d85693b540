"""The factors of a weight matrix's gradient."""

from typing import NamedTuple

from torch import Tensor

CENTRE_RATE = 0.01  # how far a centre moves toward each batch's mean


class Centres(NamedTuple):
    """Running means of the units on the two sides of a weight matrix."""

    inputs: Tensor
    outputs: Tensor


class Statistics(NamedTuple):
    """The gradient is the sum over rows of row weight × (input − centre)ᵀ (output − centre).

    Kernels get these factors, not their product, so that they can use each piece of it without storing the whole.
    """

    inputs: Tensor  # [rows, inputs]
    outputs: Tensor  # [rows, units]
    row_weights: Tensor  # [rows]
    centres: Centres | None = None
