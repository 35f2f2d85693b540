"""A first guess at a row's missing cells, from the clusters of training rows that its known cells are most like.

A chain seldom leaves the part of the data that it starts in, so it should start in each by that part's chance.
"""

import torch
from torch import Tensor

from hypnic.engine.densities import bias_for
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch
from hypnic.engine.starts import Starts

DOUBT = 0.02  # the chance that a cell is unlike its cluster's


class Guesser:
    """The clusters as a mixture, in each part of which the cells are independent."""

    def __init__(self, kernels: Kernels, network: Network, starts: Starts) -> None:
        units, self._starts = network.layers[0].without_label().down, starts
        self._means = network.generate(kernels, starts.means)[0]
        means = self._means.lerp(starts.shares @ self._means, DOUBT)
        # A known unit x adds x × slope + offset to its cluster's log-probability.
        self._slopes, self._offsets = bias_for(units, means), torch.zeros_like(means)
        self._offsets[:, : units.logistic] = -torch.nn.functional.softplus(self._slopes[:, : units.logistic])
        self._offsets[:, units.gaussian] = -(self._slopes * means)[:, units.gaussian] / 2

    def average(self, rows: Tensor) -> Batch:
        return Batch.guessing(rows, self._chances(rows, None) @ self._means)

    def draw(self, rows: Tensor, copies: int, label: int | None, noise: Noise) -> Batch:
        """Each row so many times. Its copies are spread evenly over the chances, so that their mean is steady."""
        edges = self._chances(rows, label).cumsum(1)
        marks = (noise.draw().uniform(len(rows), 1) + torch.arange(copies, device=rows.device)) / copies
        noise.advance()
        clusters = torch.searchsorted(edges, marks * edges[:, -1:] * (1 - 2**-20), right=True)
        return Batch.guessing(rows.repeat_interleave(copies, 0), self._means[clusters.flatten()])

    def _chances(self, rows: Tensor, label: int | None) -> Tensor:
        _, shares, labels = self._starts
        log_shares = ((shares + 1e-12) * (1 if label is None else labels[:, label])).log()
        return (log_shares + rows.nan_to_num() @ self._slopes.T + (~rows.isnan()).float() @ self._offsets.T).softmax(1)
