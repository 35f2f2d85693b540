"""A deep belief net: directed layers under an RBM. With no directed layers it is just the RBM."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.layer import Layer
from hypnic.engine.families.network import Network
from hypnic.engine.families.posterior import RbmPosterior
from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.units.connection import Connection

INITIAL_DEVIATION = 0.01  # of a weight


@dataclass(frozen=True)
class DBN(Network):
    @classmethod
    def random(cls, architecture: Architecture, seed: int, device: torch.device) -> Self:
        generator = torch.Generator().manual_seed(seed)
        layers = []
        for depth, (below, above) in enumerate(architecture.layers(), 1):
            classes = architecture.classes if depth == len(architecture.hidden) else 0
            weight = torch.randn(below.size + classes, above.size, generator=generator).mul_(INITIAL_DEVIATION)
            layers.append(Layer.with_zero_biases(below, above, weight))
        return cls(tuple(layers)).copy_to(device)

    @classmethod
    def from_stored(cls, architecture: Architecture, stored: StoredTensors) -> Self:
        layers = []
        for index, (below, above) in enumerate(architecture.layers()):
            prefix = f"layers.{index}."
            is_directed = index + 1 < len(architecture.hidden)
            untied = is_directed and prefix + "generative_weight" in stored
            layers.append(Layer.from_stored(stored, prefix, below, above, untied))
        if architecture.classes:
            top = layers[-1]
            weight = torch.cat([top.weight, stored.take("labels.weight", architecture.classes, top.hidden.size)])
            visible_bias = torch.cat([top.visible_bias, stored.take("labels.bias", architecture.classes)])
            layers[-1] = replace(top, weight=weight, visible_bias=visible_bias)
        return cls(tuple(layers))

    def stored_tensors(self) -> dict[str, Tensor]:
        """Return the tensors with the label's kept apart, so that each layer has its plain shape."""
        tensors = self.without_label().tensors()
        if self.classes:
            # Copies, since safetensors refuses tensors that share memory.
            tensors["labels.weight"] = self.rbm.weight[-self.classes :].clone()
            tensors["labels.bias"] = self.rbm.visible_bias[-self.classes :].clone()
        return tensors

    @property
    def family(self) -> str:
        return "dbn" if self.directed else "rbm"

    @property
    def rbm(self) -> Layer:
        return self.layers[-1]

    @property
    def top_connection(self) -> Connection:
        return self.rbm.up

    def untied(self) -> "DBN":
        """Return a copy whose directed layers have generative weights of their own."""
        directed = [layer.untied() for layer in self.directed]
        return DBN((*directed, self.rbm)).copy_to(self.device)

    def under(self, other: "DBN") -> "DBN":
        """Return a copy of this net, less its label group, as the lower layers of the other."""
        return DBN((*self.without_label().layers, *other.layers)).copy_to(self.device)

    def feature_scores(self, kernels: Kernels, features: Tensor) -> Tensor:
        return -RbmPosterior(kernels, self.rbm, features).free_energy()

    def posterior(self, kernels: Kernels, rows: Tensor) -> RbmPosterior:
        features = self.recognise(kernels, rows)[-1]
        return RbmPosterior(kernels, self.rbm, features)

    def decode(self, kernels: Kernels, hidden: Tensor) -> Tensor:
        visible = kernels.activate(hidden, self.rbm.down).means
        return self.generate(kernels, visible[:, : self.rbm.features.size])[0]
