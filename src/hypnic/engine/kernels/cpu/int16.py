"""Products of 14-bit integers, for weights that do not change: faster than float32, and good to three digits."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from hypnic.engine.kernels.cpu import integer_loops as loops
from hypnic.engine.kernels.cpu.instructions import HAS_VNNI
from hypnic.engine.kernels.cpu.products import WORD_MAX, WORD_ONE
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.kernels.cpu.tiled import TiledKernels, Tiles


class Int16Kernels(TiledKernels):
    """For activations only: an update would leave their copies of the weights stale."""

    name = "cpu-int16" if HAS_VNNI else "cpu-int16-avx2"
    cell_bytes = 2

    def _round(self, weight: Tensor) -> Tiles:
        inputs, units = weight.shape
        depth = 2 * loops.QUADS  # the inputs of one tile
        padded = pad(weight, (0, -units % LANES, 0, -inputs % depth))
        tiles = padded.reshape(-1, loops.QUADS, 2, padded.shape[1] // LANES, LANES)
        tiles = tiles.permute(3, 0, 1, 4, 2)  # [panels, bands, quads, lanes, 2]
        steps = tiles.abs().amax((2, 4), keepdim=True).clamp(min=loops.TINY) / WORD_MAX
        words = (tiles / steps).round_().to(torch.int16, memory_format=torch.contiguous_format)
        quads = words.view(torch.uint32)[..., 0]
        return Tiles(quads, (steps / WORD_ONE).flatten(2).contiguous())
