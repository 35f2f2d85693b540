"""A trained network with its transform: rows and labels in and out in the user's own units. It needs no server."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hypnic.data.table import Label
from hypnic.data.transform import check_rows, label_position
from hypnic.engine import sampling
from hypnic.engine.backend import kernels_for
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.rbm import Posterior
from hypnic.engine.rows import Rows, Scale
from hypnic.errors import InvalidData, Mismatch
from hypnic.schemas.models import Transform

FORMAT = 1

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Model:
    network: DBN
    starts: sampling.Starts
    transform: Transform

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tensors = safetensors.torch.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])  # `load` drops the metadata
        about = json.loads(header["__metadata__"]["hypnic"])
        if about["format"] > FORMAT:
            raise InvalidData(f"The model has format {about['format']}, which a later Hypnic wrote. Upgrade this one.")
        transform = Transform.model_validate(about["transform"])
        if transform.classes:
            top = sum(name.endswith(".hidden_bias") for name in tensors) - 1
            for whole, part in _label_tensors(top).items():
                tensors[whole] = torch.cat([tensors[whole], tensors[part]])
        starts = sampling.Starts(tensors["starts.means"], tensors["starts.shares"])
        return cls(DBN.from_tensors(tensors, len(transform.classes)), starts, transform)

    def to_bytes(self) -> bytes:
        """As safetensors, with the label's weights apart so that each layer keeps its plain shape."""
        tensors = self.network.tensors() | {"starts.means": self.starts.means, "starts.shares": self.starts.shares}
        if classes := self.network.top.classes:
            for whole, part in _label_tensors(len(self.network.directed)).items():
                tensors[whole], tensors[part] = tensors[whole][:-classes], tensors[whole][-classes:].clone()
        # One key: safetensors writes several in any order, and equal models should be equal files.
        about = json.dumps({"format": FORMAT, "transform": self.transform.model_dump()})
        return safetensors.torch.save(tensors, {"hypnic": about})

    def encode(self, rows: ArrayLike) -> Floats:
        """The probabilities of the top hidden layer."""
        return self._answer(rows, Posterior.hidden)

    def reconstruct(self, rows: ArrayLike) -> Floats:
        return self._answer(rows, lambda top: self._scale.to_raw(self.network.decode(self._kernels, top.hidden())))

    def free_energy(self, rows: ArrayLike) -> Floats:
        return self._answer(rows, Posterior.free_energy)

    def classify(self, rows: ArrayLike) -> tuple[list[Label], Floats]:
        """Each row's likeliest label, and its probability for each of `transform.classes`."""
        if not self.transform.classes:
            raise Mismatch("The model was trained without labels, so it cannot classify.")
        probabilities = self._answer(rows, Posterior.labels)
        return [self.transform.classes[best] for best in probabilities.argmax(1)], probabilities

    def sample(self, count: int, *, label: Label | None = None, steps: int, seed: int) -> Floats:
        position = None if label is None else label_position(self.transform, label)
        units = sampling.sample(self._kernels, self.network, self.starts, count, position, steps, seed)
        return self._scale.to_raw(units).cpu().numpy()

    def _answer(self, rows: ArrayLike, question: Callable[[Posterior], Tensor]) -> Floats:
        values = torch.tensor(check_rows(self.transform, rows), device=self.starts.means.device)
        chunks = Rows.of(values, scale=self._scale).chunks(self.network.width)
        return torch.cat([question(self.network.posterior(self._kernels, rows)) for rows, _ in chunks]).cpu().numpy()

    @property
    def _scale(self) -> Scale:
        return Scale(self.transform.low, self.transform.high)

    @cached_property
    def _kernels(self) -> Kernels:
        return kernels_for(self.starts.means.device)


def _label_tensors(top: int) -> dict[str, str]:
    return {f"layers.{top}.weight": "labels.weight", f"layers.{top}.visible_bias": "labels.bias"}
