"""Products of 14-bit integers, for weights that do not change: twice as fast as float32, and good to three digits."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from hypnic.engine.kernels.cpu import integer_loops as loops
from hypnic.engine.kernels.cpu.simd import LANES
from hypnic.engine.kernels.cpu.tiled import TiledKernels, Tiles


class Int16Kernels(TiledKernels):
    """They only fire."""

    name = "cpu-int16"
    cell_bytes = 2

    def _round(self, weight: Tensor) -> Tiles:
        (inputs, units), depth = weight.shape, 2 * loops.QUADS
        padded = pad(weight, (0, -units % LANES, 0, -inputs % depth))
        tiles = padded.reshape(-1, loops.QUADS, 2, padded.shape[1] // LANES, LANES).permute(3, 0, 1, 4, 2)
        steps = tiles.abs().amax((2, 4), keepdim=True).clamp(min=loops.TINY) / loops.WIDE_LARGEST
        pairs = (tiles / steps).round_().to(torch.int16, memory_format=torch.contiguous_format).view(torch.uint32)
        return Tiles(pairs[..., 0], (steps / loops.WIDE_ON).flatten(2).contiguous())
