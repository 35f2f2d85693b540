"""A feed-forward net that starts as a copy of a pretrained stack's way up, and ends in a softmax over the labels."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.units import Connection


@dataclass(frozen=True)
class Classifier:
    connections: tuple[Connection, ...]

    @classmethod
    def on(cls, network: Network, classes: int) -> Self:
        stack = [layer.without_label().up for layer in network.layers]
        head = Connection(torch.zeros(len(stack[-1].bias), classes), torch.zeros(classes), (classes,))
        return cls((*stack, head)).copy_to(network.device)

    @property
    def classes(self) -> int:
        return len(self.connections[-1].bias)

    @property
    def width(self) -> int:
        return max(size for connection in self.connections for size in connection.weight.shape)

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"classifier.{index}.{name}": getattr(connection, name)
            for index, connection in enumerate(self.connections)
            for name in ("weight", "bias")
        }

    def copy_to(self, device: torch.device) -> Self:
        copies = (
            Connection(weight.to(device, copy=True), bias.to(device, copy=True), groups)
            for weight, bias, groups, _ in self.connections
        )
        return type(self)(tuple(copies))

    def labels(self, kernels: Kernels, rows: Tensor) -> Tensor:
        """p(label | v) [rows, labels]."""
        for connection in self.connections:
            rows = kernels.exact.fire(rows, connection).probabilities
        return rows
