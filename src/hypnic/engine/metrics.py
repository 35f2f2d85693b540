"""How well a network fits some rows."""

from typing import NamedTuple

import torch

from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.rows import Rows


class Fit(NamedTuple):
    reconstruction_error: float  # mean squared error of a cell, on the scale of 0 to 1
    free_energy: float
    label_error: float | None


def measure(kernels: Kernels, network: DBN, rows: Rows) -> Fit:
    """Kernels that round their products do so only on the reconstruction's way down."""
    sums = torch.zeros(3, dtype=torch.float64, device=rows.values.device)
    for chunk in rows.chunks(network.width):
        posterior = network.posterior(kernels, chunk.rows)
        sums[0] += network.decode(kernels, posterior.hidden()).sub_(chunk.rows).square_().sum() / chunk.rows.shape[1]
        sums[1] += posterior.free_energy().sum()
        if chunk.labels is not None:
            sums[2] += (posterior.labels().argmax(1) != chunk.labels).sum()
    error, free_energy, label_error = (sums / len(rows)).tolist()
    return Fit(error, free_energy, label_error if network.top.classes and rows.labels is not None else None)
