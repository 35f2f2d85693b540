"""The memory and storage that a job is expected to need, estimated before it runs."""

from dataclasses import dataclass

from hypnic.errors import OverLimit

FLOAT_BYTES = 4
WORKSPACE_BYTES = 2**29  # a CUDA context and its libraries' scratch space, or a pass over the rows on a CPU
FLOATS_PER_WEIGHT = 5  # its value, velocity and gradient, its best value, and a copy to save
ADAM_EXTRA_COPIES = 3  # of the weights: two means in place of one velocity, in a basis that is twice as large
FLOATS_PER_STATE = 8  # a few forms of it in each phase


@dataclass(frozen=True)
class Footprint:
    weights: int
    weight_copies: int  # in the model: a way up, a way down, and a classifier
    batch_states: int  # the unit states that one batch holds
    batch_options: str  # the options that set that number, for a message
    stages: int  # of training; 0 for a job that trains nothing
    optimiser_copies: int = 0  # of the weights in the optimiser's state, beyond one

    def check(self, limit: int) -> None:
        """Raise `OverLimit` if the model or a batch would be too large."""
        if self.weights > limit:
            raise OverLimit(
                f"The model would have {self.weights:,} weights, and the limit is {limit:,}. Make hidden smaller."
            )
        if self.batch_states > limit:
            raise OverLimit(
                f"A batch would hold {self.batch_states:,} unit states, and the limit is {limit:,}. "
                f"Lower {self.batch_options}."
            )

    def memory_bytes(self, data_bytes: int) -> int:
        """Return the device memory that the job needs, given what its rows take."""
        floats_per_weight = FLOATS_PER_WEIGHT + 3 * self.optimiser_copies  # each is live, saved, and has a step
        weight_floats = floats_per_weight * self.weight_copies * self.weights
        state_floats = FLOATS_PER_STATE * self.batch_states
        return WORKSPACE_BYTES + data_bytes + FLOAT_BYTES * (weight_floats + state_floats)

    def storage_bytes(self) -> int:
        """Return the most that the job's checkpoints and model take at once."""
        # A model for each stage's end, and three more for the latest checkpoint's training state and the result.
        models = self.stages + 3 + self.optimiser_copies if self.stages else 0
        return FLOAT_BYTES * (models * self.weight_copies * self.weights + self.batch_states)
