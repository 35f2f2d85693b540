"""What every family of network has: directed layers, with a way up and a way down, under some prior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol, Self

import torch
from torch import Tensor

from hypnic.engine.densities import log_probability
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.stepping import prefixed
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.units import Units


class Posterior(Protocol):
    """What a network makes of some rows, with nothing drawn."""

    def hidden(self) -> Tensor:
        """Return the means of the top hidden layer."""

    def free_energy(self) -> Tensor: ...

    def labels(self) -> Tensor:
        """Return the labels' probabilities [rows, labels]. A network with no labels has one."""


@dataclass(frozen=True)
class Network(ABC):
    """The units at the top of the directed layers are the *features*. A family says what their prior is."""

    layers: tuple[Layer, ...]

    @classmethod
    @abstractmethod
    def random(cls, architecture: Architecture, seed: int, device: torch.device) -> Self:
        """Return an untrained network, which is the same on every device."""

    @classmethod
    @abstractmethod
    def from_stored(cls, architecture: Architecture, stored: StoredTensors) -> Self:
        """Take the tensors that `stored_tensors` gave."""

    @property
    @abstractmethod
    def family(self) -> str:
        """Its name in the registry."""

    @property
    @abstractmethod
    def rbm(self) -> Layer | None:
        """The undirected layer at the top, if there is one. It needs chains, and has a partition function."""

    @property
    @abstractmethod
    def top_connection(self) -> Connection:
        """The way into the top hidden layer, by which a sample begins."""

    @abstractmethod
    def feature_scores(self, kernels: Kernels, features: Tensor) -> Tensor:
        """Return log p(features) + log Z."""

    @abstractmethod
    def posterior(self, kernels: Kernels, rows: Tensor) -> Posterior: ...

    @abstractmethod
    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        """Go from the top hidden layer down to rows, with means all the way."""

    # Shape

    @property
    def directed(self) -> tuple[Layer, ...]:
        return self.layers[:-1] if self.rbm else self.layers

    @property
    def visible(self) -> Units:
        """The units that the data sets, without the label."""
        return self.layers[0].features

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

    @property
    def weight_counts(self) -> list[int]:
        """The multiplications that a row costs in each layer."""
        return [layer.weight.numel() for layer in self.layers]

    @property
    def is_bounded(self) -> bool:
        """Whether every unit's state lies in [0, 1], so that products may be made in integers."""
        return all(layer.features.are_bounded and layer.hidden.are_bounded for layer in self.layers)

    # Tensors and copies

    def tensors(self) -> dict[str, Tensor]:
        """Return the live tensors, by name."""
        tensors: dict[str, Tensor] = {}
        for index, layer in enumerate(self.layers):
            tensors |= prefixed(f"layers.{index}.", layer.tensors())
        return tensors

    def stored_tensors(self) -> dict[str, Tensor]:
        """Return the tensors as a model file holds them."""
        return self.tensors()

    def copy_to(self, device: torch.device) -> Self:
        return replace(self, layers=tuple(layer.copy_to(device) for layer in self.layers))

    def at_temperature(self, temperature: float) -> Self:
        """Return a copy in which every energy is divided by the temperature."""
        copy = self.copy_to(self.device)
        for tensor in copy.tensors().values():
            tensor.div_(temperature)
        return copy

    def without_label(self) -> Self:
        return replace(self, layers=(*self.layers[:-1], self.layers[-1].without_label()))

    def given_label(self, label: int) -> Self:
        return replace(self, layers=(*self.layers[:-1], self.layers[-1].given_label(label)))

    # Passes

    def reconstruct(self, kernels: Kernels, rows: Tensor) -> Tensor:
        return self.decode(kernels, self.posterior(kernels, rows).hidden())

    def labels(self, kernels: Kernels, rows: Tensor) -> Tensor:
        """Return p(label | row) [rows, labels]."""
        return self.posterior(kernels.exact, rows).labels()

    def recognise(self, kernels: Kernels, rows: Tensor, noise: Noise | None = None, *, start: int = 0) -> list[Tensor]:
        """Go up the recognition weights. Return the rows, then each layer as far as the features.

        Layers are sampled given noise, and are means without. With a `start`, the rows are that hidden layer's states.
        """
        states = [rows]
        for layer in self.directed[start:]:
            states.append(kernels.activate(states[-1], layer.up, noise).states)
        return states

    def generate(
        self, kernels: Kernels, features: Tensor, noise: Noise | None = None, *, draw_rows: bool = False
    ) -> list[Tensor]:
        """Go down the generative weights. Return the layers in the same order as `recognise`."""
        states = [features]
        for layer in reversed(self.directed):
            is_drawn = draw_rows or layer is not self.layers[0]
            states.append(kernels.activate(states[-1], layer.down, noise if is_drawn else None).states)
        return states[::-1]

    def log_weight(self, kernels: Kernels, states: list[Tensor], *, start: int = 0) -> Tensor:
        """Return log p(v, h) − log q(h | v) + log Z, for the layers that `recognise` gave."""
        log_weight = self.feature_scores(kernels, states[-1])
        for layer, (below, above) in zip(self.directed[start:], pairwise(states), strict=True):
            log_weight = log_weight + layer_log_weight(kernels, layer, below, above)
        return log_weight

    def draw_log_weights(self, kernels: Kernels, rows: Tensor, samples: int, noise: Noise) -> Tensor:
        """Return the log importance weights [samples, rows] of hidden states that are drawn from q."""
        states = self.recognise(kernels.exact, rows.repeat(samples, 1), noise)
        return self.log_weight(kernels.exact, states).view(samples, -1)


def layer_log_weight(kernels: Kernels, layer: Layer, below: Tensor, above: Tensor) -> Tensor:
    """Return log p(below | above) − log q(above | below)."""
    return log_probability(kernels, above, layer.down, below) - log_probability(kernels, below, layer.up, above)
