"""What deep belief nets and Helmholtz machines share: directed layers, with a way up and a way down."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol, Self

import torch
from torch import Tensor

from hypnic.engine.densities import log_probability
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise


class Answers(Protocol):
    """What a network makes of some rows, with nothing drawn."""

    def hidden(self) -> Tensor:
        """The top layer's probabilities."""

    def free_energy(self) -> Tensor: ...

    def labels(self) -> Tensor:
        """[rows, labels]. A network with no labels has one."""


@dataclass(frozen=True)
class Network(ABC):
    layers: tuple[Layer, ...]

    @property
    @abstractmethod
    def directed(self) -> tuple[Layer, ...]:
        """The last one's hidden units are called the features."""

    @abstractmethod
    def feature_scores(self, kernels: Kernels, features: Tensor) -> Tensor:
        """log p(features) + log Z."""

    @abstractmethod
    def posterior(self, kernels: Kernels, rows: Tensor) -> Answers: ...

    @abstractmethod
    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        """From the top layer to rows, with probabilities all the way."""

    @abstractmethod
    def copy_to(self, device: torch.device) -> Self: ...

    @property
    def classes(self) -> int:
        return self.layers[-1].classes

    @property
    def device(self) -> torch.device:
        return self.layers[0].weight.device

    @property
    def width(self) -> int:
        """The size of the widest layer of units."""
        return max(size for layer in self.layers for size in layer.weight.shape)

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"layers.{index}.{name}": tensor
            for index, layer in enumerate(self.layers)
            for name, tensor in layer.tensors().items()
        }

    def of_kinds(self, gaussian: int, groups: tuple[int, ...]) -> Self:
        return replace(self, layers=(self.layers[0].of_kinds(gaussian, groups), *self.layers[1:]))

    def at_temperature(self, temperature: float) -> Self:
        """A copy in which every energy is divided by it."""
        copy = self.copy_to(self.device)
        for tensor in copy.tensors().values():
            tensor.div_(temperature)
        return copy

    def reconstruct(self, kernels: Kernels, rows: Tensor) -> Tensor:
        return self.decode(kernels, self.posterior(kernels, rows).hidden())

    def labels(self, kernels: Kernels, rows: Tensor) -> Tensor:
        return self.posterior(kernels.exact, rows).labels()

    def reconstruction_errors(self, kernels: Kernels, posterior: Answers, rows: Tensor) -> Tensor:
        """Each row's mean squared one."""
        return self.decode(kernels, posterior.hidden()).sub_(rows).square_().mean(1)

    def recognise(self, kernels: Kernels, rows: Tensor, noise: Noise | None = None) -> list[Tensor]:
        """Up the recognition weights: the rows, then each layer as far as the features.

        Layers are sampled given noise, and are probabilities without.
        """
        layers = [rows]
        for layer in self.directed:
            layers.append(kernels.fire(layers[-1], layer.up, noise).states)
        return layers

    def generate(
        self, kernels: Kernels, features: Tensor, noise: Noise | None = None, *, draw_rows: bool = False
    ) -> list[Tensor]:
        """Down the generative weights, in the same order as `recognise`."""
        layers = [features]
        for layer in reversed(self.directed):
            drawn = draw_rows or layer is not self.layers[0]
            layers.append(kernels.fire(layers[-1], layer.down, noise if drawn else None).states)
        return layers[::-1]

    def code_score(self, kernels: Kernels, layers: list[Tensor]) -> Tensor:
        """log p(v, h) − log q(h | v) + log Z, for the layers that `recognise` gives."""
        pairs = zip(self.directed, pairwise(layers), strict=True)
        terms = (layer_terms(kernels, layer, *pair) for layer, pair in pairs)
        return sum(terms, self.feature_scores(kernels, layers[-1]))

    def log_weights(self, kernels: Kernels, rows: Tensor, samples: int, noise: Noise) -> Tensor:
        """The scores [samples, rows] of codes drawn from q."""
        kernels = kernels.exact
        return self.code_score(kernels, self.recognise(kernels, rows.repeat(samples, 1), noise)).view(samples, -1)


def layer_terms(kernels: Kernels, layer: Layer, below: Tensor, above: Tensor) -> Tensor:
    """log p(below | above) − log q(above | below)."""
    return log_probability(kernels, above, layer.down, below) - log_probability(kernels, below, layer.up, above)
