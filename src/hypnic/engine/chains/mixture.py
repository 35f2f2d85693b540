"""A first guess at a row's missing cells, from the clusters of training rows that its known cells are most like.

A chain seldom leaves the part of the data that it starts in, so it should start in each by that part's probability.
"""

import torch
from torch import Tensor

from hypnic.engine.chains.clusters import Clusters
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch

SMOOTHING = 0.02  # the probability that a cell is unlike its cluster's


class ClusterMixture:
    """The clusters as a mixture model, in each component of which the cells are independent.

    Its methods take rows that are NaN where a cell is missing.
    """

    def __init__(self, kernels: Kernels, network: Network, clusters: Clusters) -> None:
        self._clusters = clusters
        self._means = network.generate(kernels, clusters.means)[0]  # [clusters, units]
        smoothed = self._means.lerp(clusters.shares @ self._means, SMOOTHING)
        # A known unit x adds x × logit + offset to its cluster's log-probability.
        self._logits = network.visible.logits_for(smoothed)
        self._offsets = torch.cat(
            [block.offsets_for(self._logits[:, span], smoothed[:, span]) for span, block in network.visible.spans], 1
        )

    def guess_means(self, rows: Tensor) -> Batch:
        """Fill each gap with its mean under the mixture."""
        return Batch.with_guesses(rows, self._responsibilities(rows, None) @ self._means)

    def draw_guesses(self, rows: Tensor, copies: int, label: int | None, noise: Noise) -> Batch:
        """Repeat each row, and fill each copy's gaps from one cluster."""
        edges = self._responsibilities(rows, label).cumsum(1)
        # The copies are spread evenly over the clusters' probabilities, so that their mean is steady.
        shifts = noise.draw().uniform(len(rows) * copies, 1)[::copies]  # each row takes its first copy's
        marks = (shifts + torch.arange(copies, device=rows.device)) / copies
        noise.advance()
        chosen = torch.searchsorted(edges, marks * edges[:, -1:] * (1 - 2**-20), right=True)
        return Batch.with_guesses(rows.repeat_interleave(copies, 0), self._means[chosen.flatten()])

    def _responsibilities(self, rows: Tensor, label: int | None) -> Tensor:
        """Return p(cluster | known cells, label) [rows, clusters]."""
        prior = self._clusters.shares + 1e-12
        if label is not None:
            prior = prior * self._clusters.labels[:, label]
        known = (~rows.isnan()).float()
        return (prior.log() + rows.nan_to_num() @ self._logits.T + known @ self._offsets.T).softmax(1)
