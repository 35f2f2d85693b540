"""The best epoch of a stage so far, by its loss on the validation rows."""

from collections.abc import Mapping

import torch
from torch import Tensor


class Best:
    def __init__(self, live: Mapping[str, Tensor]) -> None:
        self._live, self._copies = live, {name: tensor.clone() for name, tensor in live.items()}
        self._record = torch.tensor([torch.inf, 0, 0], dtype=torch.float64)  # loss, its latest epoch, and its first

    @property
    def epoch(self) -> int:
        return int(self._record[1])

    def judge(self, loss: float, epoch: int) -> int:
        """Of equal epochs the later is kept. Returns how many have passed since the loss last fell."""
        lowest, _, fell_at = self._record.tolist()
        if loss <= lowest:
            fell_at = epoch if loss < lowest else fell_at
            self._record.copy_(torch.tensor([loss, epoch, fell_at], dtype=torch.float64))
            for name, copy in self._copies.items():
                copy.copy_(self._live[name])
        return epoch - int(fell_at)

    def put_back(self) -> None:
        for name, copy in self._copies.items():
            self._live[name].copy_(copy)

    def state(self) -> dict[str, Tensor]:
        return {"best": self._record} | {f"best.{name}": copy for name, copy in self._copies.items()}
