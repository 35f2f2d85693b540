"""What a trained model is made of, and how to get from its parts to its spec and back."""

from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.chains.clusters import Clusters
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.network import Network
from hypnic.engine.families.registry import FAMILIES
from hypnic.engine.units.kinds import KINDS
from hypnic.engine.units.units import Units
from hypnic.spec.model import Family, ModelSpec
from hypnic.spec.transform import Transform


class Parts(NamedTuple):
    network: Network
    transform: Transform
    clusters: Clusters | None = None  # where the chains of a trained top RBM start
    classifier: Classifier | None = None  # after a finetune job

    @property
    def spec(self) -> ModelSpec:
        layers = self.network.layers
        return ModelSpec(
            family=Family(self.network.family),
            hidden=[layer.hidden.size for layer in layers],
            hidden_kind=layers[0].hidden.blocks[0].name,
            label_group=self.network.classes > 0,
            finetuned=self.classifier is not None,
            transform=self.transform,
        )

    @property
    def width(self) -> int:
        """The size of the widest layer of units."""
        return max(self.network.width, len(self.transform.classes))

    def tensors(self) -> dict[str, Tensor]:
        """Return the live tensors, by name."""
        return self.network.tensors() | self.tensors_beside_network()

    def tensors_beside_network(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for part in self.clusters, self.classifier:
            if part:
                tensors |= part.tensors()
        return tensors

    def copy_to(self, device: torch.device) -> "Parts":
        clusters = self.clusters and self.clusters.copy_to(device)
        classifier = self.classifier and self.classifier.copy_to(device)
        return Parts(self.network.copy_to(device), self.transform, clusters, classifier)


def architecture_of(spec: ModelSpec) -> Architecture:
    """Return the engine's units for a spec."""
    visible = tuple(KINDS[block.kind].new(block.size, block.groups) for block in spec.transform.unit_blocks)
    hidden = [Units((KINDS[spec.hidden_kind].new(size),)) for size in spec.hidden]
    classes = len(spec.transform.classes) if spec.label_group else 0
    return Architecture(Units(visible), hidden, classes)


def untrained_network(spec: ModelSpec, seed: int, device: torch.device) -> Network:
    return FAMILIES[spec.family].random(architecture_of(spec), seed, device)
