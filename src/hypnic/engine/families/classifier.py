"""A feed-forward net that starts as a copy of a pretrained stack's way up, and ends in a softmax over the labels."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.families.network import Network
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.stepping import prefixed
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.softmax import Softmax
from hypnic.engine.units.units import Units


@dataclass(frozen=True)
class Classifier:
    connections: tuple[Connection, ...]

    @classmethod
    def on(cls, network: Network, classes: int) -> Self:
        """Return a copy of the network's way up, under an untrained softmax."""
        if not all(layer.hidden.are_binary for layer in network.layers):
            raise ValueError("Backpropagation needs Bernoulli hidden units.")
        stack = [layer.without_label().up for layer in network.layers]
        weight = torch.zeros(stack[-1].units.size, classes)
        head = Connection(weight, torch.zeros(classes), _label_group(classes))
        return cls((*stack, head)).copy_to(network.device)

    @classmethod
    def from_stored(cls, network: Network, classes: int, stored: StoredTensors) -> Self:
        connections = []
        inputs = network.visible.size
        for index, units in enumerate([*(layer.hidden for layer in network.layers), _label_group(classes)]):
            weight = stored.take(f"classifier.{index}.weight", inputs, units.size)
            bias = stored.take(f"classifier.{index}.bias", units.size)
            connections.append(Connection(weight, bias, units))
            inputs = units.size
        return cls(tuple(connections))

    @property
    def classes(self) -> int:
        return self.connections[-1].units.size

    @property
    def width(self) -> int:
        """The size of the widest layer of units."""
        return max(size for connection in self.connections for size in connection.weight.shape)

    def tensors(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for index, connection in enumerate(self.connections):
            tensors |= prefixed(f"classifier.{index}.", connection.tensors())
        return tensors

    def copy_to(self, device: torch.device) -> Self:
        copies = (
            Connection(weight.to(device, copy=True), bias.to(device, copy=True), units)
            for weight, bias, units, _ in self.connections
        )
        return type(self)(tuple(copies))

    def labels(self, kernels: Kernels, rows: Tensor) -> Tensor:
        """Return p(label | row) [rows, labels]."""
        means = rows
        for connection in self.connections:
            means = kernels.exact.activate(means, connection).means
        return means


def _label_group(classes: int) -> Units:
    return Units((Softmax.new(classes),))
