"""Centred training (Montavon and Müller 2012): learning the weights from the units' deviations from their means.

The net then has other biases, b + μW. Only the ordinary ones are stored, so each step must move them by a further −μΔW.
Under a linear optimiser that can be part of their gradient, which costs nothing. Under another it cannot: ΔW is not the
weights' gradient, and Adam that treats it so blows up on one-hot data.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from hypnic.engine.units.connection import Connection


@contextmanager
def centred_bias(connection: Connection, input_centre: Tensor | None) -> Iterator[None]:
    """Make the connection's bias the centred net's for the length of an update, if there is a centre."""
    if input_centre is not None:
        connection.bias.addmv_(connection.weight.T, input_centre)
    yield
    if input_centre is not None:
        connection.bias.addmv_(connection.weight.T, input_centre, alpha=-1)
