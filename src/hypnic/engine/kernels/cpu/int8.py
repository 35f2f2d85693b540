"""Training steps whose products are of bytes. The weights stay float32, and each update rounds them afresh."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import int8_loops as loops
from hypnic.engine.kernels.cpu.float32 import NO_CENTRE, Float32Kernels, by_rows
from hypnic.engine.kernels.cpu.loop import parts_for
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.noise import Noise
from hypnic.engine.units import Parameter, Statistics


def _count(cells: int, size: int) -> int:
    return -(-cells // size)


class Tiles(NamedTuple):
    """A weight matrix in bytes, for the product in one direction."""

    quads: Tensor
    steps: Tensor

    @classmethod
    def room_for(cls, inputs: int, units: int) -> Self:
        grid = _count(units, LANES), _count(inputs, LANES)
        return cls(torch.empty(*grid, loops.QUADS, LANES, dtype=torch.uint32), torch.empty(*grid, LANES))


_NO_TILES = Tiles.room_for(0, 0)


class Int8Kernels(Float32Kernels):
    """Inputs must lie in [0, 1], which rules out Gaussian units."""

    name = "cpu-int8"

    def __init__(self) -> None:
        super().__init__()
        self._copies: dict[tuple[int, torch.Size, tuple[int, ...]], tuple[Tiles, Tensor]] = {}

    @property
    def exact(self) -> Float32Kernels:
        return Float32Kernels()

    def learn(self, weight: Parameter, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        inputs, outputs, shares, centres = statistics
        input_centre, output_centre = centres or (NO_CENTRE, NO_CENTRE)
        scratch, quads, size = self._tape.scratch, _count(len(inputs), 4), weight.value.numel()
        bands, panels = (_count(units, LANES) for units in weight.value.shape)
        factors = (
            scratch("left", bands, quads, LANES, dtype=torch.uint32),
            scratch("right", panels, quads, LANES, dtype=torch.uint32),
            scratch("steps", panels, LANES),
            scratch("sums", panels, LANES),
        )
        rows = by_rows(inputs), by_rows(outputs), shares, output_centre
        forward, backward = (self._copies.get(_key(way), [_NO_TILES])[0] for way in (weight.value, weight.value.T))
        parts = parts_for(size + len(inputs) * size // 128)
        self._tape.play(
            loops.round_factors(parts_for(inputs.numel() + outputs.numel()), *rows, *noise.dither(), *factors),
            loops.learn(parts, *factors, input_centre, *weight, rates, *forward, *backward, self._tiles(parts)),
        )

    def for_reuse(self, weight: Tensor) -> Tensor:
        return weight

    def forget(self) -> None:
        self._copies.clear()

    def _fire(self, inputs: Tensor, weight: Tensor, units: tuple[Tensor | int, ...]) -> None:
        rows, width = inputs.shape
        shape = _count(width, LANES), 4 * _count(rows, 4), loops.QUADS
        rounded = self._tape.scratch("inputs", *shape, dtype=torch.uint32)
        parts = parts_for(rows * weight.shape[1] + rows * weight.numel() // 128)
        self._tape.play(
            loops.round_inputs(parts_for(inputs.numel()), by_rows(inputs), rounded),
            loops.fire(parts, rounded, width, *self._rounded(weight), self._tiles(parts), *units),
        )

    def _rounded(self, weight: Tensor) -> Tiles:
        if _key(weight) not in self._copies:
            tiles, parts = Tiles.room_for(*weight.shape), parts_for(weight.numel())
            ways = (weight, *tiles, *_NO_TILES) if weight.stride(1) == 1 else (by_rows(weight.T), *_NO_TILES, *tiles)
            self._tape.play(loops.round_weights(parts, *ways, self._tiles(parts)))
            self._copies[_key(weight)] = tiles, weight  # held, so that its address is not used again
        return self._copies[_key(weight)][0]

    def _tiles(self, parts: int) -> Tensor:
        return self._tape.scratch("tiles", parts, LANES, LANES)


def _key(weight: Tensor) -> tuple[int, torch.Size, tuple[int, ...]]:
    return weight.data_ptr(), weight.shape, weight.stride()
