"""Random numbers as a hash of (draw, row, column).

The whole random state is one counter, every back end draws the same numbers, and a row's numbers do not depend on how
many rows are drawn with it.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def scramble(key: "Any", position: "Any") -> Any:
    """Hash a key and a position to 32 bits. Python, torch, numba and Triton all run this text on 64-bit integers."""
    x = (key + position * 0x61C88647) & 0xFFFFFFFF
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    x = ((x ^ (x >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return x ^ (x >> 15)


class Draw(NamedTuple):
    """One matrix of uniform numbers: cell (r, c) is the top 24 bits of three scrambles, by offset, r and c."""

    counter: Tensor  # one for all rows; or one for each, with the r that it stands for in its upper half
    offset: int

    def uniform(self, rows: int, columns: int) -> Tensor:
        device = self.counter.device
        positions = self.counter >> 32 if len(self.counter) > 1 else torch.arange(rows, device=device)
        row_keys = scramble(scramble(self.counter, self.offset), positions)
        bits: Tensor = scramble(row_keys[:, None], torch.arange(columns, device=device))
        return (bits >> 8) * 2.0**-24


def row_counters(seed: int, count: int) -> NDArray[np.int64]:
    """Return a counter for each row, with which it draws what it would under the seed, in any batch."""
    counters: NDArray[np.int64] = scramble(seed, 1) + (np.arange(count) << 32)
    return counters


class Noise:
    """A seeded stream of draws. The counter lives on the device, so a replayed step gets new numbers."""

    def __init__(self, seed: int, device: torch.device, counters: int = 1) -> None:
        self.counter = torch.tensor(row_counters(seed, counters), device=device)
        self._offset = 0

    def draw(self) -> Draw:
        self._offset += 1
        return Draw(self.counter, self._offset)

    def dither(self) -> Draw:
        """Return a draw for a back end's own rounding. The stream stays as it is, so every back end samples alike."""
        return Draw(self.counter, 0)

    def advance(self) -> None:
        """End a step. After this the counter alone says where the stream stands."""
        self.counter += 1
        self._offset = 0
