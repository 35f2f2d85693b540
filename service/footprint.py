"""What a job is expected to need, worked out from its shape before it runs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from hypnic.errors import OverLimit
from hypnic.schemas.jobs import Kind
from hypnic.store.tables import JobRow

FLOAT_BYTES = 4
WORKSPACE_BYTES = 2**29  # a CUDA context and its libraries' scratch space, or a pass over the rows on a CPU


@dataclass(frozen=True)
class Footprint:
    weights: int
    batch_states: int
    directions: int  # wake-sleep keeps recognition and generative weights apart
    stages: int

    @classmethod
    def of(cls, job: JobRow) -> Self:
        sizes = [job.transform.columns, *job.hidden]
        weights = sum(below * above for below, above in pairwise(sizes)) + len(job.transform.classes) * sizes[-1]
        directions, stages = (1, len(job.hidden)) if job.kind == Kind.PRETRAIN else (2, 1)
        return cls(weights, job.options.batch_size * sum(sizes), directions, stages)

    def check(self, limit: int) -> None:
        beyond = f"and the limit is {limit:,}"
        if self.weights > limit:
            raise OverLimit(f"The model would have {self.weights:,} weights, {beyond}. Make hidden smaller.")
        if self.batch_states > limit:
            raise OverLimit(f"A batch would hold {self.batch_states:,} unit states, {beyond}. Lower batch_size.")

    def memory_bytes(self, data_bytes: int) -> int:
        """A weight has a value, a velocity, a gradient and a copy; a state has a few forms in each of two phases."""
        return WORKSPACE_BYTES + data_bytes + FLOAT_BYTES * (4 * self.directions * self.weights + 8 * self.batch_states)

    @property
    def storage_bytes(self) -> int:
        """A checkpoint for each stage, with velocities and chains, and the model."""
        model = self.directions * self.weights
        return FLOAT_BYTES * (self.stages * (2 * model + self.batch_states) + model)
