"""Centred training (Montavon and Müller 2012): learning the weights from the units' deviations from their means.

The net then has other biases, b + μW. Only the ordinary ones are stored, so each step must move them by a further −μΔW.
Under a linear optimiser that can be part of their gradient, which costs nothing. Under another it cannot: ΔW is not the
weights' gradient, and Adam that treats it so blows up on one-hot data.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.optimisers import Optimiser
from hypnic.engine.units.connection import Connection


@dataclass(frozen=True)
class Centring:
    """Keeps a connection's bias right while its weights learn from centred inputs."""

    kernels: Kernels
    connection: Connection
    centre: Tensor | None  # a running mean of the inputs; None if training is not centred
    optimiser: type[Optimiser]

    @contextmanager
    def weight_update(self, inputs: Tensor, row_weights: Tensor, data_rows: int) -> Iterator[Tensor]:
        """Move the centre toward the first `data_rows`, and yield the row weights for the bias's own update.

        Update the weights inside the block, and the bias after it.
        """
        if self.centre is None:
            yield row_weights
            return

        # These fold −μΔW into the bias's gradient as one factor for each row, so that ΔW need not be stored.
        folded_row_weights = self.kernels.recentre(self.centre, inputs, row_weights, data_rows)
        if self.optimiser.is_linear:
            yield folded_row_weights
            return

        weight, bias, _, _ = self.connection
        bias.addmv_(weight.T, self.centre)  # to the centred net's bias, which the weights' update must not move,
        yield row_weights
        bias.addmv_(weight.T, self.centre, alpha=-1)  # and back, by the new weights
