"""What a job is expected to need, worked out from its shape before it runs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from hypnic.errors import OverLimit
from hypnic.schemas.jobs import Kind
from hypnic.schemas.options import ChosenEffort
from hypnic.store.database.tables import JobRow

FLOAT_BYTES = 4
WORKSPACE_BYTES = 2**29  # a CUDA context and its libraries' scratch space, or a pass over the rows on a CPU


@dataclass(frozen=True)
class Footprint:
    weights: int
    batch_states: int
    copies: int  # of each weight, in the model: a way up and a way down, and a classifier
    stages: int  # of training
    batch_options: str  # those that set the number of batch states

    @classmethod
    def of(cls, job: JobRow) -> Self:
        sizes, options = [job.transform.units, *job.hidden], job.options
        weights = sum(below * above for below, above in pairwise(sizes)) + len(job.transform.classes) * sizes[-1]
        copies = (1 if job.kind == Kind.PRETRAIN and job.parent is None else 2) + job.finetuned
        if isinstance(options, ChosenEffort):
            return cls(weights, options.chains * sum(sizes), copies, 0, "chains")
        rows = options.batch_size * (options.samples or 1)
        stages = len(job.hidden) if job.kind == Kind.PRETRAIN else 1
        return cls(weights, rows * sum(sizes), copies, stages, "batch_size" + " or samples" * bool(options.samples))

    def check(self, limit: int) -> None:
        beyond = f"and the limit is {limit:,}"
        if self.weights > limit:
            raise OverLimit(f"The model would have {self.weights:,} weights, {beyond}. Make hidden smaller.")
        if self.batch_states > limit:
            raise OverLimit(
                f"A batch would hold {self.batch_states:,} unit states, {beyond}. Lower {self.batch_options}."
            )

    def memory_bytes(self, data_bytes: int) -> int:
        """A weight has a value, a velocity, a gradient, a best and a copy; a state, a few forms in each phase."""
        return WORKSPACE_BYTES + data_bytes + FLOAT_BYTES * (5 * self.copies * self.weights + 8 * self.batch_states)

    @property
    def storage_bytes(self) -> int:
        """A checkpoint for each stage's end, one with velocities, best weights and chains, and the model."""
        return FLOAT_BYTES * (self.copies * self.weights * (self.stages + 3) * bool(self.stages) + self.batch_states)
