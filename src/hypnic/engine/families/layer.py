"""One layer of weights. While its two directions are tied, it is a restricted Boltzmann machine."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from hypnic.engine.families.stored import StoredTensors
from hypnic.engine.stepping import prefixed
from hypnic.engine.units.connection import Connection
from hypnic.engine.units.softmax import one_hot
from hypnic.engine.units.units import Units

HIDDEN = "hidden_"  # begins the names of the hidden units' own parameters


@dataclass(frozen=True)
class Layer:
    """Its visible units are the *features*, followed in a labelled RBM by one softmax group for the label."""

    features: Units
    hidden: Units
    weight: Tensor  # [visible, hidden]; the recognition weights, once untied
    visible_bias: Tensor
    hidden_bias: Tensor
    generative_weight: Tensor | None = None  # [hidden, visible], once untied

    @classmethod
    def with_zero_biases(
        cls, features: Units, hidden: Units, weight: Tensor, generative_weight: Tensor | None = None
    ) -> "Layer":
        visible_bias = weight.new_zeros(len(weight))
        return cls(features, hidden, weight, visible_bias, weight.new_zeros(hidden.size), generative_weight)

    @classmethod
    def from_stored(cls, stored: StoredTensors, prefix: str, features: Units, hidden: Units, untied: bool) -> "Layer":
        """Take the tensors of a layer that has no label group."""
        weight = stored.take(prefix + "weight", features.size, hidden.size)
        visible_bias = stored.take(prefix + "visible_bias", features.size)
        hidden_bias = stored.take(prefix + "hidden_bias", hidden.size)
        generative_weight = stored.take(prefix + "generative_weight", hidden.size, features.size) if untied else None
        features = features.map_tensors(lambda name, like: stored.take(prefix + name, *like.shape))
        hidden = hidden.map_tensors(lambda name, like: stored.take(prefix + HIDDEN + name, *like.shape))
        return cls(features, hidden, weight, visible_bias, hidden_bias, generative_weight)

    @cached_property
    def classes(self) -> int:
        """The size of the label group, or 0 if there is none."""
        return len(self.visible_bias) - self.features.size

    @cached_property
    def visible(self) -> Units:
        return self.features.with_group(self.classes) if self.classes else self.features

    @cached_property
    def up(self) -> Connection:
        return Connection(self.weight, self.hidden_bias, self.hidden, self.visible.are_sparse)

    @cached_property
    def down(self) -> Connection:
        weight = self.weight.T if self.generative_weight is None else self.generative_weight
        return Connection(weight, self.visible_bias, self.visible)

    def visible_states(self, features: Tensor, labels: Tensor | None) -> Tensor:
        """Return the features' states beside those of the label group, if there is one."""
        if not self.classes:
            return features
        group = one_hot(labels, features.new_empty(len(features), self.classes))
        return torch.cat([features, group], 1)

    def untied(self) -> "Layer":
        """Return the layer with generative weights of its own."""
        # A copy: `.T` is a view, and so is `.T.contiguous()` where the layer has one unit on either side.
        return replace(self, generative_weight=self.down.weight.clone(memory_format=torch.contiguous_format))

    def without_label(self) -> "Layer":
        features = self.features.size
        return replace(self, weight=self.weight[:features], visible_bias=self.visible_bias[:features])

    def given_label(self, label: int) -> "Layer":
        """Return the RBM over the features alone that clamping the label leaves."""
        label_weights = self.weight[self.features.size + label]
        return replace(self.without_label(), hidden_bias=self.hidden_bias + label_weights)

    def tensors(self) -> dict[str, Tensor]:
        tensors = {"weight": self.weight, "visible_bias": self.visible_bias, "hidden_bias": self.hidden_bias}
        if self.generative_weight is not None:
            tensors["generative_weight"] = self.generative_weight
        return tensors | self.features.parameters() | prefixed(HIDDEN, self.hidden.parameters())

    def copy_to(self, device: torch.device) -> "Layer":
        def copy(_: str, tensor: Tensor) -> Tensor:
            return tensor.to(device, copy=True)

        return Layer(
            self.features.map_tensors(copy),
            self.hidden.map_tensors(copy),
            self.weight.to(device, copy=True),
            self.visible_bias.to(device, copy=True),
            self.hidden_bias.to(device, copy=True),
            None if self.generative_weight is None else self.generative_weight.to(device, copy=True),
        )
