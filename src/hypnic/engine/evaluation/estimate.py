"""Importance sampling's estimate of a log-normaliser."""

import math
from typing import NamedTuple

from torch import Tensor


class Estimate(NamedTuple):
    value: Tensor
    variance: Tensor
    effective_samples: Tensor

    @classmethod
    def from_log_weights(cls, log_weights: Tensor) -> "Estimate":
        """Estimate the log of the mean weight, along the first axis."""
        count = len(log_weights)
        concentration = log_weights.softmax(0).square().sum(0)
        return cls(
            value=log_weights.logsumexp(0) - math.log(count),
            variance=(concentration - 1 / count).clamp(min=0),
            effective_samples=1 / concentration,
        )
