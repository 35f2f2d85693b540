"""A Helmholtz machine: directed layers alone, under independent units that have only a bias."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.densities import log_probability
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.network import Network
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.units.connection import Connection, no_inputs


@dataclass(frozen=True)
class Helmholtz(Network):
    prior: Tensor  # the top layer's generative bias

    @classmethod
    def random(cls, architecture: Architecture, seed: int, device: torch.device) -> Self:
        generator = torch.Generator().manual_seed(seed)

        def weight(inputs: int, units: int) -> Tensor:
            return torch.randn(inputs, units, generator=generator) / math.sqrt(inputs)

        layers = []
        for below, above in architecture.layers():
            recognition = weight(below.size, above.size)
            generative = weight(above.size, below.size)
            layers.append(Layer.with_zero_biases(below, above, recognition, generative))
        prior = torch.zeros(architecture.hidden[-1].size)
        return cls(tuple(layers), prior).copy_to(device)

    @classmethod
    def from_stored(cls, architecture: Architecture, stored: StoredTensors) -> Self:
        layers = tuple(
            Layer.from_stored(stored, f"layers.{index}.", below, above, untied=True)
            for index, (below, above) in enumerate(architecture.layers())
        )
        return cls(layers, stored.take("prior.bias", architecture.hidden[-1].size))

    @property
    def family(self) -> str:
        return "helmholtz"

    @property
    def rbm(self) -> None:
        return None

    @property
    def top_connection(self) -> Connection:
        return Connection.of_bias(self.prior, self.layers[-1].hidden)

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | {"prior.bias": self.prior}

    def copy_to(self, device: torch.device) -> Self:
        return replace(super().copy_to(device), prior=self.prior.to(device, copy=True))

    def feature_scores(self, kernels: Kernels, features: Tensor) -> Tensor:
        return log_probability(kernels, no_inputs(len(features), features), self.top_connection, features)

    def posterior(self, kernels: Kernels, rows: Tensor) -> "MeanField":
        return MeanField(kernels, self, self.recognise(kernels, rows))

    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        return self.generate(kernels, hidden)[0]


@dataclass(frozen=True)
class MeanField:
    """A pass up in which each layer's means stand in for its states."""

    kernels: Kernels
    network: Helmholtz
    means: list[Tensor]  # the rows, then each hidden layer

    def hidden(self) -> Tensor:
        return self.means[-1]

    def free_energy(self) -> Tensor:
        return -self.network.log_weight(self.kernels, self.means)

    def labels(self) -> Tensor:
        return torch.ones_like(self.means[0][:, :1])
