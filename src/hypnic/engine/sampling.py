"""Drawing rows from a network."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.dbn import DBN
from hypnic.engine.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import gibbs
from hypnic.engine.rows import Rows, smoothed_mean
from hypnic.engine.units import Firing

RAREST = 1e-4


class Starts(NamedTuple):
    """Where the top RBM's chains begin. From noise they take thousands of steps to find the data, or never do."""

    means: Tensor  # [classes, features]: each class's mean over the training rows; one row if there are no labels
    shares: Tensor  # [classes]: each class's share of those rows

    @classmethod
    def from_biases(cls, top: Layer) -> "Starts":
        """For an RBM that comes with no record of its training rows."""
        shares = top.visible_bias[top.features :].softmax(0) if top.classes else top.weight.new_ones(1)
        return cls(top.visible_bias[: top.features].sigmoid().repeat(len(shares), 1), shares)

    def base_rates(self, top: Layer) -> Tensor:
        """The mean of each visible unit, kept away from 0 and 1."""
        return torch.cat([self.shares @ self.means, self.shares[: top.classes]]).clamp(RAREST, 1 - RAREST)


def find_starts(kernels: Kernels, network: DBN, rows: Rows) -> Starts:
    sums, counts = network.class_sums(kernels, rows)
    return Starts(smoothed_mean(sums, counts[:, None]), counts / len(rows))


def sample(
    kernels: Kernels, network: Network, starts: Starts | None, count: int, label: int | None, steps: int, seed: int
) -> Tensor:
    """[count, columns] probabilities. With no label given, each row draws one by the classes' shares."""
    noise = Noise(seed, network.device)
    if isinstance(network, Helmholtz):  # it needs no chain
        return network.sample(kernels, count, noise)
    top = network.layers[-1]
    starts = starts or Starts.from_biases(top)
    uniform = noise.draw().uniform(count, 1 + top.features)
    labels = (starts.shares[:-1].cumsum(0) <= uniform[:, :1]).sum(1)
    if label is not None:
        labels.fill_(label)
    features = (uniform[:, 1:] < starts.means[labels]).to(top.weight.dtype)
    for each in labels.unique().tolist():
        rbm = top.given_label(each) if top.classes else top
        start = features[labels == each]
        end = Firing(torch.empty_like(start), start)
        gibbs(kernels, rbm, end, kernels.fire(start, rbm.up, noise), steps, noise)
        features[labels == each] = end.states if network.directed else end.probabilities
    return network.generate(kernels, features, noise)[0]
