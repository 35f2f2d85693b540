"""A deep belief net: directed layers under an RBM. With no directed layers it is just the RBM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.layer import Layer
from hypnic.engine.noise import Noise
from hypnic.engine.rbm import Posterior
from hypnic.engine.rows import Rows


@dataclass(frozen=True)
class DBN:
    layers: tuple[Layer, ...]

    @classmethod
    def random(cls, columns: int, hidden: Sequence[int], classes: int, seed: int, device: torch.device) -> Self:
        generator = torch.Generator().manual_seed(seed)  # on the CPU, so that every device starts alike
        layers = []
        for depth, (below, above) in enumerate(pairwise([columns, *hidden]), 1):
            group = classes if depth == len(hidden) else 0
            weight = torch.randn(below + group, above, generator=generator).mul_(0.01).to(device)
            layers.append(Layer(weight, weight.new_zeros(below + group), weight.new_zeros(above), classes=group))
        return cls(tuple(layers))

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], classes: int) -> Self:
        depth = sum(name.endswith(".hidden_bias") for name in tensors)
        return cls(
            tuple(
                Layer(
                    tensors[f"layers.{index}.weight"],
                    tensors[f"layers.{index}.visible_bias"],
                    tensors[f"layers.{index}.hidden_bias"],
                    tensors.get(f"layers.{index}.generative_weight"),
                    classes if index == depth - 1 else 0,
                )
                for index in range(depth)
            )
        )

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"layers.{index}.{name}": tensor
            for index, layer in enumerate(self.layers)
            for name, tensor in layer.tensors().items()
        }

    @property
    def directed(self) -> tuple[Layer, ...]:
        return self.layers[:-1]

    @property
    def top(self) -> Layer:
        return self.layers[-1]

    @property
    def width(self) -> int:
        """The size of the widest layer of units."""
        return max(size for layer in self.layers for size in layer.weight.shape)

    def copy_to(self, device: torch.device) -> Self:
        tensors = {name: tensor.to(device, copy=True) for name, tensor in self.tensors().items()}
        return self.from_tensors(tensors, self.top.classes)

    def untied(self) -> "DBN":
        """A copy whose directed layers have generative weights of their own."""
        return DBN((*(layer.untied() for layer in self.directed), self.top)).copy_to(self.top.weight.device)

    def recognise(self, kernels: Kernels, rows: Tensor, noise: Noise | None = None) -> list[Tensor]:
        """Up the recognition weights: the rows, then each layer as far as the top RBM's features.

        Layers are sampled given noise, and are probabilities without.
        """
        layers = [rows]
        for layer in self.directed:
            layers.append(kernels.fire(layers[-1], layer.up, noise).states)
        return layers

    def generate(self, kernels: Kernels, features: Tensor, noise: Noise | None = None) -> list[Tensor]:
        """Down the generative weights, in the same order as `recognise`. The rows always stay probabilities."""
        layers = [features]
        for layer in reversed(self.directed):
            layers.append(kernels.fire(layers[-1], layer.down, None if layer is self.layers[0] else noise).states)
        return layers[::-1]

    def class_sums(self, kernels: Kernels, rows: Rows) -> tuple[Tensor, Tensor]:
        """Each class's sum of the top RBM's features, and its count. With no label group there is one class."""
        top = self.top
        sums, counts = top.weight.new_zeros(top.classes or 1, top.features), top.weight.new_zeros(top.classes or 1)
        for chunk in rows.chunks(self.width):
            members = top.one_hot(chunk.labels) if top.classes else torch.ones_like(chunk.rows[:, :1])
            sums += members.T @ self.recognise(kernels.exact, chunk.rows)[-1]
            counts += members.sum(0)
        return sums, counts

    def posterior(self, kernels: Kernels, rows: Tensor) -> Posterior:
        return Posterior(kernels.exact, self.top, self.recognise(kernels.exact, rows)[-1])

    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        """From the top RBM's hidden layer to rows, with probabilities all the way."""
        return self.generate(kernels, kernels.fire(hidden, self.top.down).probabilities[:, : self.top.features])[0]
