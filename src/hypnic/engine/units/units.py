"""All the units on one side of a weight matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.block import Block
from hypnic.engine.units.softmax import Softmax

SPARSE = 0.1  # the share of units that are on, below which they are better listed than multiplied

TensorMap = Callable[[str, Tensor], Tensor]  # from a tensor and its name to the one that takes its place


@dataclass(frozen=True)
class Units:
    """A sequence of blocks. Each method asks every block about its own columns, as `Block` describes."""

    blocks: tuple[Block, ...]

    @classmethod
    def binary(cls, size: int) -> "Units":
        return cls((Bernoulli(size),))

    @cached_property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @cached_property
    def spans(self) -> tuple[tuple[slice, Block], ...]:
        """Each block, with its columns."""
        stops = accumulate(block.size for block in self.blocks)
        return tuple((slice(stop - block.size, stop), block) for stop, block in zip(stops, self.blocks, strict=True))

    @cached_property
    def leading_bernoulli(self) -> int:
        """How many Bernoulli units come first. Kernels activate those in the same pass as the product."""
        first = self.blocks[0]
        return first.size if type(first) is Bernoulli else 0

    @cached_property
    def other_spans(self) -> tuple[tuple[slice, Block], ...]:
        """The blocks after the leading Bernoulli units."""
        return self.spans[1:] if self.leading_bernoulli else self.spans

    @property
    def are_binary(self) -> bool:
        return not self.other_spans

    @property
    def are_bounded(self) -> bool:
        return all(block.bounded for block in self.blocks)

    @property
    def are_sparse(self) -> bool:
        return sum(block.most_on for block in self.blocks) <= SPARSE * self.size

    def with_group(self, size: int) -> "Units":
        """Return these units followed by one more softmax group."""
        *earlier, last = self.blocks
        if type(last) is Softmax:  # one block is one call of a kernel
            return Units((*earlier, Softmax(last.size + size, (*last.groups, size))))
        return Units((*self.blocks, Softmax.new(size)))

    def means(self, logits: Tensor) -> Tensor:
        return torch.cat([block.means(logits[:, span]) for span, block in self.spans], 1)

    def draw(self, logits: Tensor, means: Tensor, uniform: Tensor) -> Tensor:
        parts = [block.draw(logits[:, span], means[:, span], uniform[:, span]) for span, block in self.spans]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)

    def logits_for(self, means: Tensor) -> Tensor:
        return torch.cat([block.logits_for(means[:, span]) for span, block in self.spans], 1)

    def self_energy(self, states: Tensor) -> Tensor | float:
        return sum(block.self_energy(states[:, span]) for span, block in self.other_spans)

    def are_states(self, values: Tensor) -> bool:
        return all(block.are_states(values[:, span]) for span, block in self.spans)

    def parameters(self) -> dict[str, Tensor]:
        return {name: tensor for block in self.blocks for name, tensor in block.parameters().items()}

    def gradients(self, states: Tensor) -> dict[str, Tensor]:
        gradients: dict[str, Tensor] = {}
        for span, block in self.other_spans:
            gradients |= block.gradients(states[:, span])
        return gradients

    def prediction_gradients(self, errors: Tensor, inputs: int) -> dict[str, Tensor]:
        gradients: dict[str, Tensor] = {}
        for span, block in self.other_spans:
            gradients |= block.prediction_gradients(errors[:, span], inputs)
        return gradients

    def constrain(self) -> None:
        for block in self.blocks:
            block.constrain()

    def map_tensors(self, function: TensorMap) -> "Units":
        """Return the same units with other values of their parameters."""
        blocks = []
        for block in self.blocks:
            changes: dict[str, Any] = {name: function(name, tensor) for name, tensor in block.parameters().items()}
            blocks.append(replace(block, **changes))
        return Units(tuple(blocks))

    def untrained(self) -> "Units":
        """Return the same units with the parameters that they had when new."""
        initial = Units(tuple(block.new(block.size) for block in self.blocks)).parameters()
        return self.map_tensors(lambda name, tensor: initial[name].to(tensor))
