"""The best epoch of a stage so far, by its loss on the validation rows."""

from collections.abc import Mapping

import torch
from torch import Tensor

from hypnic.engine.stepping import prefixed


class BestEpoch:
    def __init__(self, live: Mapping[str, Tensor]) -> None:
        """`live` are the tensors that are being trained."""
        self._live = live
        self._copies = {name: tensor.clone() for name, tensor in live.items()}
        # The lowest loss, the latest epoch that had it, and the first. It is a tensor so that checkpoints hold it.
        self._record = torch.tensor([torch.inf, 0, 0], dtype=torch.float64)

    @property
    def epoch(self) -> int:
        return int(self._record[1])

    def consider(self, loss: float, epoch: int) -> int:
        """Keep this epoch unless an earlier one was better. Return how many have passed since the loss last fell."""
        lowest, _, fell_at = self._record.tolist()
        if loss < lowest:
            fell_at = epoch
        if loss <= lowest:
            self._record.copy_(torch.tensor([loss, epoch, fell_at], dtype=torch.float64))
            for name, copy in self._copies.items():
                copy.copy_(self._live[name])
        return epoch - int(fell_at)

    def put_back(self) -> None:
        """Give the live tensors the best epoch's values."""
        for name, copy in self._copies.items():
            self._live[name].copy_(copy)

    def state(self) -> dict[str, Tensor]:
        return {"best": self._record} | prefixed("best.", self._copies)
