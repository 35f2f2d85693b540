"""What planning may look up: the data sets and models of the user who submits the job."""

from typing import NamedTuple, Protocol

from hypnic.spec.layout import Profile
from hypnic.spec.model import ModelSpec


class DatasetEntry(NamedTuple):
    id: str
    profile: Profile
    digest: str  # of its stored rows, so the same for a file that is uploaded twice
    size: int  # in bytes
    label_column: str | None = None  # the name of the file's column that held the labels


class ModelEntry(NamedTuple):
    """A stored model, or one that an unfinished job will make."""

    id: str
    spec: ModelSpec
    dataset: str | None  # the one that it was trained on; None if it was imported
    held_out: float  # the fraction of that data set that it did not learn from


class Catalog(Protocol):
    def dataset(self, id: str) -> DatasetEntry:
        """Return a data set, or raise `NotFound`."""

    def model(self, name: str) -> ModelEntry:
        """Return a model by its id or an alias, or raise `NotFound`."""
