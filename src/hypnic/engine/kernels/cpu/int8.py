"""Training steps whose products are of bytes. The weights stay float32, and each update rounds them afresh."""

import torch
from torch import Tensor

from hypnic.engine.kernels.cpu import integer_loops as loops
from hypnic.engine.kernels.cpu.float32 import NO_CENTRE, Update, by_rows
from hypnic.engine.kernels.cpu.instructions import HAS_VNNI
from hypnic.engine.kernels.cpu.int16 import Int16Kernels
from hypnic.engine.kernels.cpu.loop import parts_for
from hypnic.engine.kernels.cpu.products import MAX_QUADS
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.kernels.cpu.tiled import TiledKernels, Tiles, cover
from hypnic.engine.kernels.cpu.update_loops import STORE_GRADIENT
from hypnic.engine.kernels.statistics import Statistics
from hypnic.engine.noise import Noise


def _room_for(inputs: int, units: int) -> Tiles:
    """Return empty tiles for a weight matrix of this shape."""
    grid = cover(units, LANES), cover(inputs, LANES)
    return Tiles(torch.empty(*grid, loops.QUADS, LANES, dtype=torch.uint32), torch.empty(*grid, LANES))


_NO_TILES = _room_for(0, 0)


class Int8Kernels(TiledKernels):
    name = "cpu-int8" if HAS_VNNI else "cpu-int8-avx2"
    cell_bytes = 1

    @property
    def finer(self) -> Int16Kernels:
        return Int16Kernels()

    def _update(self, statistics: Statistics, update: Update, noise: Noise) -> None:
        inputs, outputs, row_weights, centres = statistics
        input_centre, output_centre = centres or (NO_CENTRE, NO_CENTRE)
        scratch = self._tape.scratch
        quads = cover(len(inputs), 4)
        bands = cover(inputs.shape[1], LANES)
        panels = cover(outputs.shape[1], LANES)
        factors = (
            scratch("left", bands, quads, LANES, dtype=torch.uint32),
            scratch("masks", cover(quads, MAX_QUADS), bands * LANES, 2, dtype=torch.uint64),
            scratch("right", panels, quads, LANES, dtype=torch.uint32),
            scratch("steps", panels, LANES),
            scratch("sums", panels, LANES),
        )
        batch = by_rows(inputs), by_rows(outputs), row_weights, output_centre
        self._tape.play(
            loops.round_factors(parts_for(inputs.numel() + outputs.numel()), *batch, *noise.dither(), *factors)
        )

        size = update.value.numel()
        parts = parts_for(size + len(inputs) * size // 128)
        copies = (*_NO_TILES, *_NO_TILES) if update.rule == STORE_GRADIENT else self._copies_of(update.value)
        self._tape.play(
            loops.update_weight(parts, *factors, input_centre, *update, *copies, self._tile_for_each(parts))
        )

    def _refresh(self, weight: Tensor) -> None:
        parts = parts_for(weight.numel())
        self._tape.play(loops.round_weights(parts, weight, *self._copies_of(weight), self._tile_for_each(parts)))

    def _copies_of(self, weight: Tensor) -> tuple[Tensor, ...]:
        """Return the tiles for the product in each direction, which are empty if it has not been used."""
        forward = self._copy_of(weight) or _NO_TILES
        backward = self._copy_of(weight.T) or _NO_TILES
        return *forward, *backward

    def _round(self, weight: Tensor) -> Tiles:
        tiles = _room_for(*weight.shape)
        parts = parts_for(weight.numel())
        scratch = self._tile_for_each(parts)
        if weight.stride(1) == 1:
            self._tape.play(loops.round_weights(parts, weight, *tiles, *_NO_TILES, scratch))
        else:
            self._tape.play(loops.round_weights(parts, by_rows(weight.T), *_NO_TILES, *tiles, scratch))
        return tiles
