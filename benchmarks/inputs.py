"""Data for the benchmarks: the public sets in a folder, and made-up rows of any shape."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hypnic.data.readers.upload import read_table
from hypnic.data.table import Table

Bytes = NDArray[np.uint8]


def mnist(folder: Path, part: str) -> Table:
    """`train` or `t10k`."""
    images, labels = (folder / "mnist" / f"{part}-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1"))
    with images.open("rb") as file, labels.open("rb") as label_file:
        table = read_table(file, labels=label_file, max_bytes=2**30)
        return replace(table, values=table.values[:], labels=table.labels[:])  # from disk into memory


def binarised_mnist(folder: Path, part: str) -> Bytes:
    """`train` or `test`."""
    return np.load(folder / "binarized-mnist" / f"{part}.npz")["rows"]


def density_set(folder: Path, name: str, part: str) -> Bytes:
    """`train`, `valid` or `test`."""
    return np.loadtxt(folder / "density" / f"{name}.{part}.data", np.uint8, delimiter=",")


def patterns(rows: int, columns: int, density: float, *, grey: bool = False, seed: int = 0) -> Bytes:
    """Noisy copies of 20 patterns, so that there is something to learn. The patterns do not depend on the seed."""
    odds = np.random.default_rng(0).beta(density / (1 - density) / 2, 1 / 2, (20, columns)).astype(np.float32)
    random = np.random.default_rng(seed)
    on = random.random((rows, columns), np.float32) < odds[random.integers(20, size=rows)]
    return on * (random.integers(1, 256, on.shape, np.uint8) if grey else np.uint8(1))
