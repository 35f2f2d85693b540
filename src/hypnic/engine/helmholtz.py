"""A Helmholtz machine: directed layers alone, under independent units that have only a bias."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.densities import log_probability
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.units import Connection, nothing


@dataclass(frozen=True)
class Helmholtz(Network):
    prior: Tensor  # the top layer's generative bias

    @classmethod
    def random(cls, columns: int, hidden: Sequence[int], seed: int, device: torch.device) -> Self:
        generator = torch.Generator().manual_seed(seed)

        def weight(inputs: int, units: int) -> Tensor:
            return torch.randn(inputs, units, generator=generator) / math.sqrt(inputs)

        layers = tuple(
            Layer(weight(below, above), torch.zeros(below), torch.zeros(above), weight(above, below))
            for below, above in pairwise([columns, *hidden])
        )
        return cls(layers, torch.zeros(hidden[-1])).copy_to(device)

    @property
    def directed(self) -> tuple[Layer, ...]:
        return self.layers

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | {"prior.bias": self.prior}

    def copy_to(self, device: torch.device) -> Self:
        return type(self)(tuple(layer.copy_to(device) for layer in self.layers), self.prior.to(device, copy=True))

    def draw_features(self, kernels: Kernels, count: int, noise: Noise | None) -> Tensor:
        return kernels.fire(nothing(count, self.prior), Connection.of_bias(self.prior), noise).states

    def feature_scores(self, kernels: Kernels, features: Tensor) -> Tensor:
        return log_probability(kernels, nothing(len(features), features), Connection.of_bias(self.prior), features)

    def posterior(self, kernels: Kernels, rows: Tensor) -> "MeanField":
        return MeanField(kernels, self, self.recognise(kernels, rows))

    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        return self.generate(kernels, hidden)[0]


@dataclass(frozen=True)
class MeanField:
    """A pass up in which each layer's probabilities stand in for its states."""

    kernels: Kernels
    network: Helmholtz
    layers: list[Tensor]

    def hidden(self) -> Tensor:
        return self.layers[-1]

    def free_energy(self) -> Tensor:
        return -self.network.code_score(self.kernels, self.layers)

    def labels(self) -> Tensor:
        return torch.ones_like(self.layers[0][:, :1])
