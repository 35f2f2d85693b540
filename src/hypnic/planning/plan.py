"""A job's plan: all that was decided when it was submitted. It is stored with the job, and never changes."""

from abc import ABC, abstractmethod
from typing import ClassVar

from hypnic.planning.footprint import ADAM_EXTRA_COPIES, Footprint
from hypnic.schemas.jobs import ChosenOptions, Kind
from hypnic.schemas.options import ChosenTrainingOptions, Precision
from hypnic.spec.base import Record
from hypnic.spec.model import ModelSpec


class JobPlan(Record, ABC):
    makes_model: ClassVar[bool] = False

    kind: Kind
    dataset: str
    parent: str | None
    """The id of the model that the job starts from, or evaluates."""
    spec: ModelSpec
    """The model that the job makes, or evaluates."""
    options: ChosenOptions

    @property
    def other_dataset(self) -> str | None:
        """The id of a second data set that the job reads."""
        return None

    @property
    def datasets(self) -> list[str]:
        """The ids of all data sets that the job reads."""
        return [self.dataset, self.other_dataset] if self.other_dataset else [self.dataset]

    @property
    def held_out(self) -> float:
        """The fraction of `dataset` that the job sets aside for validation."""
        return 0

    @property
    def precision(self) -> Precision:
        return "float32"

    @abstractmethod
    def footprint(self) -> Footprint: ...


class TrainingPlan(JobPlan):
    makes_model = True

    options: ChosenTrainingOptions

    @property
    def other_dataset(self) -> str | None:
        validation = self.options.validation
        return validation if isinstance(validation, str) else None

    @property
    def held_out(self) -> float:
        validation = self.options.validation
        return 0 if isinstance(validation, str) else validation

    @property
    def precision(self) -> Precision:
        return self.options.precision

    def footprint(self) -> Footprint:
        samples = self.options.samples
        batch_rows = self.options.batch_size * (samples or 1)
        return Footprint(
            weights=self.spec.weight_count,
            weight_copies=3 if self.spec.finetuned else 2,
            batch_states=batch_rows * sum(self.spec.layer_sizes),
            batch_options="batch_size or samples" if samples else "batch_size",
            stages=1,
            optimiser_copies=ADAM_EXTRA_COPIES if self.options.optimizer == "adam" else 0,
        )
