"""A deep belief net: directed layers under an RBM. With no directed layers it is just the RBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.network import Network
from hypnic.engine.rbm import Posterior
from hypnic.engine.rows import Batch


@dataclass(frozen=True)
class DBN(Network):
    @classmethod
    def random(cls, columns: int, hidden: Sequence[int], classes: int, seed: int, device: torch.device) -> Self:
        generator = torch.Generator().manual_seed(seed)  # on the CPU, so that every device starts alike
        layers = []
        for depth, (below, above) in enumerate(pairwise([columns, *hidden]), 1):
            group = classes if depth == len(hidden) else 0
            weight = torch.randn(below + group, above, generator=generator).mul_(0.01).to(device)
            layers.append(Layer(weight, weight.new_zeros(below + group), weight.new_zeros(above), classes=group))
        return cls(tuple(layers))

    @property
    def directed(self) -> tuple[Layer, ...]:
        return self.layers[:-1]

    @property
    def top(self) -> Layer:
        return self.layers[-1]

    def copy_to(self, device: torch.device) -> Self:
        return type(self)(tuple(layer.copy_to(device) for layer in self.layers))

    def untied(self) -> "DBN":
        """A copy whose directed layers have generative weights of their own."""
        return DBN((*(layer.untied() for layer in self.directed), self.top)).copy_to(self.device)

    def under(self, other: "DBN") -> "DBN":
        """This net, less its label group, as the lower layers of the other."""
        return DBN((*self.directed, self.top.without_label(), *other.layers)).copy_to(self.device)

    def given_label(self, label: int) -> "DBN":
        return DBN((*self.directed, self.top.given_label(label)))

    def top_visible(self, kernels: Kernels, batch: Batch) -> Tensor:
        """The features' probabilities, and any label group."""
        return self.top.with_labels(self.recognise(kernels.exact, batch.rows)[-1], batch.labels)

    def feature_scores(self, kernels: Kernels, features: Tensor) -> Tensor:
        return -Posterior(kernels, self.top, features).free_energy()

    def posterior(self, kernels: Kernels, rows: Tensor) -> Posterior:
        return Posterior(kernels, self.top, self.recognise(kernels, rows)[-1])

    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        return self.generate(kernels, kernels.fire(hidden, self.top.down).probabilities[:, : self.top.features])[0]
