"""Training steps whose products are of bytes. The weights stay float32, and each update rounds them afresh."""

import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import integer_loops as loops
from hypnic.engine.kernels.cpu.float32 import NO_CENTRE, by_rows
from hypnic.engine.kernels.cpu.int16 import Int16Kernels
from hypnic.engine.kernels.cpu.loop import parts_for
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.kernels.cpu.tiled import TiledKernels, Tiles, cover
from hypnic.engine.noise import Noise
from hypnic.engine.units import Parameter, Statistics


def _room_for(inputs: int, units: int) -> Tiles:
    grid = cover(units, LANES), cover(inputs, LANES)
    return Tiles(torch.empty(*grid, loops.QUADS, LANES, dtype=torch.uint32), torch.empty(*grid, LANES))


_NO_TILES = _room_for(0, 0)


class Int8Kernels(TiledKernels):
    name = "cpu-int8"
    cell_bytes = 1

    @property
    def finer(self) -> Int16Kernels:
        return Int16Kernels()

    def learn(self, weight: Parameter, statistics: Statistics, rates: Tensor, noise: Noise) -> None:
        inputs, outputs, shares, centres = statistics
        input_centre, output_centre = centres or (NO_CENTRE, NO_CENTRE)
        scratch, quads, size = self._tape.scratch, cover(len(inputs), 4), weight.value.numel()
        bands, panels = (cover(units, LANES) for units in weight.value.shape)
        factors = (
            scratch("left", bands, quads, LANES, dtype=torch.uint32),
            scratch("right", panels, quads, LANES, dtype=torch.uint32),
            scratch("steps", panels, LANES),
            scratch("sums", panels, LANES),
        )
        rows = by_rows(inputs), by_rows(outputs), shares, output_centre
        forward, backward = (self._copy_of(way) or _NO_TILES for way in (weight.value, weight.value.T))
        parts = parts_for(size + len(inputs) * size // 128)
        self._tape.play(
            loops.round_factors(parts_for(inputs.numel() + outputs.numel()), *rows, *noise.dither(), *factors),
            loops.learn(parts, *factors, input_centre, *weight, rates, *forward, *backward, self._tiles(parts)),
        )

    def _round(self, weight: Tensor) -> Tiles:
        tiles, parts = _room_for(*weight.shape), parts_for(weight.numel())
        ways = (weight, *tiles, *_NO_TILES) if weight.stride(1) == 1 else (by_rows(weight.T), *_NO_TILES, *tiles)
        self._tape.play(loops.round_weights(parts, *ways, self._tiles(parts)))
        return tiles
