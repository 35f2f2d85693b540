"""A data set as the user gave it: raw values, and labels in their own spelling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

Label = int | float | str


@dataclass(frozen=True)
class Table:
    values: NDArray[Any]  # [rows, columns], C order, finite; uint8 where that is lossless, else float32
    row_shape: tuple[int, ...]  # (28, 28) for images, (columns,) for flat rows
    column_names: tuple[str, ...] | None = None
    labels: NDArray[np.int32] | None = None  # [rows], positions in `classes`
    classes: tuple[Label, ...] = ()  # sorted; all numbers or all text

    def to_bytes(self) -> bytes:
        """The stored form: safetensors. The rest is in the data set's profile."""
        return save({"values": self.values} | ({} if self.labels is None else {"labels": self.labels}))
