"""A trained network with its transform: rows and labels in and out in the user's own units. It needs no server."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hypnic import model_file
from hypnic.data.table import Label
from hypnic.data.transform import check_rows, label_position
from hypnic.engine import sampling
from hypnic.engine.backend import kernels_for
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Answers
from hypnic.engine.rows import Rows, Scale
from hypnic.errors import Mismatch

Floats = NDArray[np.float32]


class Model:
    def __init__(self, parts: model_file.Parts) -> None:
        self.parts, self.network, self.transform = parts, parts.network, parts.transform
        self._scale = Scale(self.transform.low, self.transform.high)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_bytes(Path(path).read_bytes())

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(model_file.read(content))

    def encode(self, rows: ArrayLike) -> Floats:
        """The probabilities of the top hidden layer."""
        return self._answer(rows, lambda units: self._posterior(units).hidden())

    def reconstruct(self, rows: ArrayLike) -> Floats:
        def reconstruct(units: Tensor) -> Tensor:
            return self._scale.to_raw(self.network.decode(self._kernels, self._posterior(units).hidden()))

        return self._answer(rows, reconstruct)

    def free_energy(self, rows: ArrayLike) -> Floats:
        return self._answer(rows, lambda units: self._posterior(units).free_energy())

    def classify(self, rows: ArrayLike) -> tuple[list[Label], Floats]:
        """Each row's likeliest label, and its probability for each of `transform.classes`."""
        if not self.transform.classes:
            raise Mismatch("The model was trained without labels, so it cannot classify.")
        labeller = self.parts.classifier or self.network
        probabilities = self._answer(rows, lambda units: labeller.labels(self._kernels, units))
        return [self.transform.classes[best] for best in probabilities.argmax(1)], probabilities

    def sample(self, count: int, *, label: Label | None = None, steps: int = 100, seed: int = 0) -> Floats:
        position = None if label is None else label_position(self.transform, label)
        if position is not None and not self.network.classes:
            raise Mismatch("Only the model's classifier has learned the labels, so it cannot draw rows of one label.")
        units = sampling.sample(self._kernels, self.network, self.parts.starts, count, position, steps, seed)
        return self._scale.to_raw(units).numpy()

    def _posterior(self, units: Tensor) -> Answers:
        return self.network.posterior(self._kernels, units)

    def _answer(self, rows: ArrayLike, question: Callable[[Tensor], Tensor]) -> Floats:
        chunks = Rows.of(torch.tensor(check_rows(self.transform, rows)), scale=self._scale).chunks(self.parts.width)
        return torch.cat([question(chunk.rows) for chunk in chunks]).numpy()

    @cached_property
    def _kernels(self) -> Kernels:
        return kernels_for(self.network.device)
