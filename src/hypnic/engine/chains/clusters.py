"""Where a top RBM's chains start. From noise they take thousands of steps to find the data, or never do.

They start at the means of clusters of training rows, so each part of the data gets its share of the samples however
slowly the chains mix. A chain that started at one row could hand that row out.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.chains.gaps import settle_missing
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.network import Network
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.rows import RowSet
from hypnic.engine.stepping import prefixed
from hypnic.engine.units.softmax import one_hot
from hypnic.errors import InvalidData

USUAL_CLUSTER_ROWS = 50
FEWEST_CLUSTER_ROWS = 10
MOST_ROWS = 10_000  # that are clustered,
MOST_CELLS = 2**24  # and their cells
MOST_CLUSTERS = MOST_ROWS // USUAL_CLUSTER_ROWS  # besides one for each class
MOST_CLASSES = 2**12  # in a label group. Each has a cluster with a one-hot label, so memory grows as their square
ROUNDS = 4  # of k-means


class Clusters(NamedTuple):
    means: Tensor  # [clusters, features]
    shares: Tensor  # [clusters], of the training rows
    labels: Tensor  # [clusters, classes], one-hot. With no labels there is one class

    @classmethod
    def by_class(cls, means: Tensor, shares: Tensor) -> "Clusters":
        """Return one cluster for each class."""
        return cls(means, shares, torch.eye(len(shares), device=shares.device))

    @classmethod
    def from_biases(cls, kernels: Kernels, rbm: Layer) -> "Clusters":
        """Return clusters for an RBM that comes with no record of its training rows."""
        all_off = torch.zeros_like(rbm.weight[:1])
        visible = kernels.exact.activate(all_off, rbm.down).means[0]
        features = visible[: rbm.features.size]
        shares = visible[rbm.features.size :] if rbm.classes else visible.new_ones(1)
        return cls.by_class(features.repeat(len(shares), 1), shares)

    @classmethod
    def from_stored(cls, rbm: Layer, stored: StoredTensors) -> "Clusters":
        classes = rbm.classes or 1
        means = stored.take("starts.means", None, rbm.features.size)
        if len(means) > classes + MOST_CLUSTERS:
            raise InvalidData(f"starts.means has {len(means):,} clusters, and may have {classes + MOST_CLUSTERS:,}.")
        return cls(means, stored.take("starts.shares", len(means)), stored.take("starts.labels", len(means), classes))

    def check_values(self, rbm: Layer) -> None:
        """Refuse imported clusters that make no sense."""
        bounded = [self.means[:, span] for span, block in rbm.features.spans if block.bounded]
        probabilities = torch.cat([*bounded, self.shares[:, None]], 1)
        if probabilities.min() < 0 or probabilities.max() > 1.001 or abs(self.shares.sum() - 1) > 1e-3:
            raise InvalidData("starts.means must be probabilities, and starts.shares must be shares that sum to 1.")
        is_one_hot = self.labels.equal(one_hot(self.labels.argmax(1), self.labels.clone()))
        if not is_one_hot or not self.labels.any(0).all():
            raise InvalidData("starts.labels must be one-hot, and give each class a cluster.")

    def tensors(self) -> dict[str, Tensor]:
        return prefixed("starts.", self._asdict())

    def copy_to(self, device: torch.device) -> "Clusters":
        return Clusters(*(tensor.to(device, copy=True) for tensor in self))

    def visible(self, rbm: Layer) -> Tensor:
        """Return each cluster's means of all the RBM's visible units."""
        return torch.cat([self.means, self.labels[:, : rbm.classes]], 1)


def check_class_count(classes: int) -> None:
    """Refuse an imported label group that is too large to have a cluster for each class."""
    if classes > MOST_CLASSES:
        raise InvalidData(f"labels.weight has {classes:,} labels, and may have {MOST_CLASSES:,}.")


def find_clusters(kernels: Kernels, network: Network, rows: RowSet) -> Clusters:
    """Cluster the features of some of the rows, one class at a time. The network must have a top RBM."""
    kernels = kernels.exact
    if network.classes:
        rows = rows.labelled()
    labels = rows.labels_at(rows.indices) if network.classes else None
    fraction = min(MOST_ROWS, MOST_CELLS // network.layers[-1].features.size) / len(rows)
    row_weights = rows.row_weights

    found = []
    for label, label_group in enumerate(torch.eye(network.classes or 1, device=network.device)):
        in_class = torch.ones_like(rows.indices, dtype=torch.bool) if labels is None else labels == label
        members = rows.subset(in_class)
        count = max(USUAL_CLUSTER_ROWS, round(len(members) * fraction))
        if len(members) < FEWEST_CLUSTER_ROWS:
            # A class too small to hide a row in starts from the whole data's mean, and its label alone steers it.
            members = rows
        members = members.at_most(count)

        means, memberships = _k_means(_features(kernels, network, members))
        member_weights = members.row_weights * row_weights[in_class].sum()
        shares = member_weights.to(means) @ memberships
        found.append(Clusters(means, shares, label_group.expand(len(means), -1)))
    return Clusters(*map(torch.cat, zip(*found, strict=True)))


def _features(kernels: Kernels, network: Network, rows: RowSet) -> Tensor:
    filled = (settle_missing(kernels, network, chunk) for chunk in rows.chunks(network.width))
    return torch.cat([network.recognise(kernels, units)[-1] for units in filled])


def _k_means(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return the means [clusters, features] of points in a random order, and their memberships [points, clusters]."""
    means = points[: max(1, len(points) // USUAL_CLUSTER_ROWS)]
    for round in range(1, ROUNDS + 1):
        memberships = _nearest(points, means)
        counts = memberships.sum(0)
        means = memberships.T @ points / counts[:, None]
        fewest = min(FEWEST_CLUSTER_ROWS, len(points)) if round == ROUNDS else 1
        means = means[counts >= fewest]
    return means, _nearest(points, means)


def _nearest(points: Tensor, means: Tensor) -> Tensor:
    nearest = torch.addmm(means.square().sum(1), points, means.T, alpha=-2).argmin(1)
    return one_hot(nearest, points.new_empty(len(points), len(means)))
