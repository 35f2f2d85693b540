"""Activations through copies of the weights that are rounded to small integers, a tile at a time."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import integer_loops as loops
from hypnic.engine.kernels.cpu.float32 import Float32Kernels, by_rows
from hypnic.engine.kernels.cpu.loop import parts_for
from hypnic.engine.kernels.cpu.products import ROWS_AT_ONCE
from hypnic.engine.kernels.cpu.simd import LANES

Place = tuple[int, torch.Size, tuple[int, ...]]  # of a matrix: its address, shape and strides


def cover(cells: int, size: int) -> int:
    """Return how many pieces of the size cover so many cells."""
    return -(-cells // size)


class Tiles(NamedTuple):
    """A weight matrix in integers, for the product in one direction."""

    quads: Tensor
    steps: Tensor


class TiledKernels(Float32Kernels, ABC):
    """Inputs must lie in [0, 1], which rules out Gaussian units. A row's result does not depend on the other rows."""

    cell_bytes: int

    def __init__(self) -> None:
        self._copies: dict[Place, tuple[Tiles, Tensor]] = {}

    @property
    def exact(self) -> Float32Kernels:
        return Float32Kernels()

    def for_reuse(self, weight: Tensor) -> Tensor:
        return weight

    def forget(self) -> None:
        self._copies.clear()

    @abstractmethod
    def _round(self, weight: Tensor) -> Tiles:
        """Return a rounded copy of the weights."""

    def _activate(self, inputs: Tensor, weight: Tensor, units: tuple[Tensor | int, ...]) -> None:
        tiles = self._copy_of(weight)
        if tiles is None:
            tiles = self._round(weight)
            self._copies[_place_of(weight)] = tiles, weight  # held, so that its address is not used again

        rows, width = inputs.shape
        blocks = cover(width * self.cell_bytes, LANES)
        padded_rows = ROWS_AT_ONCE * cover(rows, ROWS_AT_ONCE)
        rounded = self._tape.scratch("inputs", blocks, padded_rows, loops.QUADS, dtype=torch.uint32)
        masks = self._tape.scratch("masks", blocks, padded_rows, 2, dtype=torch.uint64)
        parts = parts_for(rows * weight.shape[1] + rows * weight.numel() * self.cell_bytes // 128)
        self._tape.play(
            loops.round_inputs(parts_for(inputs.numel()), by_rows(inputs), self.cell_bytes, rounded, masks),
            loops.multiply_and_activate(
                parts, rounded, masks, width, self.cell_bytes, *tiles, self._tile_for_each(parts), *units
            ),
        )

    def _copy_of(self, weight: Tensor) -> Tiles | None:
        found = self._copies.get(_place_of(weight))
        return found[0] if found else None

    def _tile_for_each(self, parts: int) -> Tensor:
        return self._tape.scratch("tiles", parts, LANES, LANES)


def _place_of(weight: Tensor) -> Place:
    return weight.data_ptr(), weight.shape, weight.stride()
