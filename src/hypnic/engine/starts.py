"""Where a top RBM's chains begin. From noise they take thousands of steps to find the data, or never do.

They begin at the means of clusters of training rows, so each part of the data gets its share of the samples however
slowly the chains mix. A chain that began at one row could hand that row out.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.conditioning import settle_missing
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.rows import Rows
from hypnic.engine.units import one_hot

USUAL_ROWS, FEWEST_ROWS = 50, 10  # in a cluster
MOST_ROWS, MOST_CELLS = 10_000, 2**24  # in all
MOST_CLUSTERS = MOST_ROWS // USUAL_ROWS  # besides one for each class
ROUNDS = 4  # of k-means


class Starts(NamedTuple):
    means: Tensor  # [clusters, features]
    shares: Tensor  # [clusters], of the training rows
    labels: Tensor  # [clusters, classes], one-hot. With no labels there is one class

    @classmethod
    def by_class(cls, means: Tensor, shares: Tensor) -> "Starts":
        return cls(means, shares, torch.eye(len(shares), device=shares.device))

    @classmethod
    def from_biases(cls, kernels: Kernels, top: Layer) -> "Starts":
        """For an RBM that comes with no record of its training rows."""
        means = kernels.exact.fire(torch.zeros_like(top.weight[:1]), top.down).probabilities[0]
        shares = means[top.features :] if top.classes else means.new_ones(1)
        return cls.by_class(means[: top.features].repeat(len(shares), 1), shares)

    def visible(self, top: Layer) -> Tensor:
        return torch.cat([self.means, self.labels[:, : top.classes]], 1)


def find_starts(kernels: Kernels, network: DBN, rows: Rows) -> Starts:
    kernels, labels = kernels.exact, rows.labels_of(rows.members) if network.classes else None
    fraction, shares, found = min(MOST_ROWS, MOST_CELLS // network.top.features) / len(rows), rows.shares, []
    for label, group in enumerate(torch.eye(network.classes or 1, device=network.device)):
        is_member = torch.ones_like(rows.members, dtype=torch.bool) if labels is None else labels == label
        members = rows.subset(is_member)
        # A class too small to hide a row in starts from the whole data's mean, and its label alone steers it.
        count = max(USUAL_ROWS, round(len(members) * fraction))
        members = (members if len(members) >= FEWEST_ROWS else rows).at_most(count)
        units = (settle_missing(kernels, network, chunk) for chunk in members.chunks(network.width))
        means, belongs = _cluster(torch.cat([network.recognise(kernels, each)[-1] for each in units]))
        weights = members.shares * shares[is_member].sum()
        found.append(Starts(means, weights.to(means) @ belongs, group.expand(len(means), -1)))
    return Starts(*map(torch.cat, zip(*found, strict=True)))


def _cluster(points: Tensor) -> tuple[Tensor, Tensor]:
    """The means [clusters, features] of points in a random order, and which each belongs to [points, clusters]."""
    means = points[: max(1, len(points) // USUAL_ROWS)]
    for fewest in [1] * (ROUNDS - 1) + [min(FEWEST_ROWS, len(points))]:
        belongs = _nearest(points, means)
        counts = belongs.sum(0)
        means = (belongs.T @ points / counts[:, None])[counts >= fewest]
    return means, _nearest(points, means)


def _nearest(points: Tensor, means: Tensor) -> Tensor:
    nearest = torch.addmm(means.square().sum(1), points, means.T, alpha=-2).argmin(1)
    return one_hot(nearest, points.new_empty(len(points), len(means)))
