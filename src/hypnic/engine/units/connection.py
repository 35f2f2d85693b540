"""The way into some units: what the kernels work on."""

from typing import NamedTuple

from torch import Tensor

from hypnic.engine.units.units import Units


class Connection(NamedTuple):
    weight: Tensor  # [inputs, units]
    bias: Tensor  # [units]
    units: Units
    sparse_inputs: bool = False  # whether so few inputs are on that adding their weights beats any product

    @classmethod
    def binary(cls, weight: Tensor, bias: Tensor) -> "Connection":
        return cls(weight, bias, Units.binary(len(bias)))

    @classmethod
    def of_bias(cls, bias: Tensor, units: Units) -> "Connection":
        """Return a connection to units that have only a bias. Activate it with `no_inputs`."""
        return cls(bias.new_zeros(1, len(bias)), bias, units)

    def tensors(self) -> dict[str, Tensor]:
        return {"weight": self.weight, "bias": self.bias} | self.units.parameters()


def no_inputs(rows: int, like: Tensor) -> Tensor:
    return like.new_zeros(rows, 1)
