"""Firing through copies of the weights that are rounded to small integers, a tile at a time."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import integer_loops as loops
from hypnic.engine.kernels.cpu.float32 import Float32Kernels, by_rows
from hypnic.engine.kernels.cpu.loop import parts_for
from hypnic.engine.kernels.cpu.simd import LANES


def cover(cells: int, size: int) -> int:
    """How many of the size cover so many cells."""
    return -(-cells // size)


class Tiles(NamedTuple):
    """A weight matrix in integers, for the product in one direction."""

    quads: Tensor
    steps: Tensor


class TiledKernels(Float32Kernels, ABC):
    """Inputs must lie in [0, 1], which rules out Gaussian units. A row's result does not depend on the other rows."""

    cell_bytes: int

    def __init__(self) -> None:
        super().__init__()
        self._copies: dict[tuple[int, torch.Size, tuple[int, ...]], tuple[Tiles, Tensor]] = {}

    @property
    def exact(self) -> Float32Kernels:
        return Float32Kernels()

    def for_reuse(self, weight: Tensor) -> Tensor:
        return weight

    def forget(self) -> None:
        self._copies.clear()

    @abstractmethod
    def _round(self, weight: Tensor) -> Tiles: ...

    def _fire(self, inputs: Tensor, weight: Tensor, units: tuple[Tensor | int, ...]) -> None:
        (rows, width), size = inputs.shape, self.cell_bytes
        if not (tiles := self._copy_of(weight)):
            tiles = self._round(weight)
            self._copies[_key(weight)] = tiles, weight  # held, so that its address is not used again
        shape = cover(width * size, LANES), 4 * cover(rows, 4), loops.QUADS
        rounded = self._tape.scratch("inputs", *shape, dtype=torch.uint32)
        parts = parts_for(rows * weight.shape[1] + rows * weight.numel() * size // 128)
        self._tape.play(
            loops.round_inputs(parts_for(inputs.numel()), by_rows(inputs), size, rounded),
            loops.fire(parts, rounded, width, size, *tiles, self._tiles(parts), *units),
        )

    def _copy_of(self, weight: Tensor) -> Tiles | None:
        return self._copies.get(_key(weight), [None])[0]

    def _tiles(self, parts: int) -> Tensor:
        return self._tape.scratch("tiles", parts, LANES, LANES)


def _key(weight: Tensor) -> tuple[int, torch.Size, tuple[int, ...]]:
    return weight.data_ptr(), weight.shape, weight.stride()
