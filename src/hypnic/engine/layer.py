"""One layer of weights. While its two directions are tied, it is a restricted Boltzmann machine."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from hypnic.engine.units import Connection, one_hot


@dataclass(frozen=True)
class Layer:
    weight: Tensor  # [visible, hidden]; the recognition weights, once untied
    visible_bias: Tensor
    hidden_bias: Tensor
    generative_weight: Tensor | None = None  # [hidden, visible], once untied
    classes: int = 0  # how many of the last visible units are the label's softmax group
    groups: tuple[int, ...] = ()  # the sizes of the softmax groups before it
    precision: Tensor | None = None  # of the Gaussian units before those

    @property
    def up(self) -> Connection:
        return Connection(self.weight, self.hidden_bias)

    @property
    def down(self) -> Connection:
        weight = self.weight.T if self.generative_weight is None else self.generative_weight
        return Connection(weight, self.visible_bias, self.groups + (self.classes,) * bool(self.classes), self.precision)

    @property
    def features(self) -> int:
        """The number of visible units that are not the label's."""
        return len(self.visible_bias) - self.classes

    def of_kinds(self, gaussian: int, groups: tuple[int, ...]) -> Self:
        """A new first layer, with so many Gaussian units and such groups among its visible ones."""
        return replace(self, groups=groups, precision=self.weight.new_ones(gaussian) if gaussian else None)

    def untied(self) -> Self:
        # A copy: `.T` is a view, and so is `.T.contiguous()` where the layer has one unit on either side.
        return replace(self, generative_weight=self.down.weight.clone(memory_format=torch.contiguous_format))

    def copy_to(self, device: torch.device) -> Self:
        copies: dict[str, Any] = {name: tensor.to(device, copy=True) for name, tensor in self.tensors().items()}
        return replace(self, **copies)

    def with_labels(self, features: Tensor, labels: Tensor | None) -> Tensor:
        """All the visible states."""
        if not self.classes:
            return features
        return torch.cat([features, one_hot(labels, features.new_empty(len(features), self.classes))], 1)

    def without_label(self) -> Self:
        first = self.features
        return replace(self, weight=self.weight[:first], visible_bias=self.visible_bias[:first], classes=0)

    def given_label(self, label: int) -> "Layer":
        """The RBM over the features alone that clamping the label leaves."""
        return replace(self.without_label(), hidden_bias=self.hidden_bias + self.weight[self.features + label])

    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
