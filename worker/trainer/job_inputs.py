"""A job's data sets and the model that it starts from, on its device."""

from typing import Any

import safetensors.torch
import torch
from numpy.typing import NDArray

from hypnic.data.columns.coding import dataset_units
from hypnic.data.columns.transform import label_positions
from hypnic.data.split import held_out
from hypnic.engine.rows import RowSet, Scale
from hypnic.model import file as model_file
from hypnic.model.parts import Parts
from hypnic.planning.plan import JobPlan
from hypnic.spec.layout import Profile
from hypnic.store import blobs
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import DatasetRow, ModelRow
from hypnic.worker.trainer.dataset_cache import DatasetCache


class JobInputs:
    def __init__(self, plan: JobPlan, database: Database, cache: DatasetCache, device: torch.device) -> None:
        self.device = device
        self._plan = plan
        self._database = database
        self._cache = cache

    def rows(self, dataset_id: str, fraction: float = 0) -> tuple[RowSet, RowSet]:
        """Return a data set as the model's units: the rows to train on, and the fraction that is held out."""
        transform = self._plan.spec.transform
        with self._database.read() as session:
            dataset = session.get_one(DatasetRow, dataset_id)
        profile = Profile.model_validate(dataset)
        stored = safetensors.torch.load_file(self._cache.fetch(dataset.blob_id))

        values, low, high = dataset_units(transform, profile, stored["values"].numpy())
        labels = None
        if transform.classes:
            positions = torch.tensor([*label_positions(transform, profile), -1])  # the last keeps −1, for no label
            labels = positions[stored["labels"]].to(self.device)
        weights = stored["weights"].to(self.device) if "weights" in stored else None
        rows = RowSet.of(torch.from_numpy(values).to(self.device), labels, Scale(low, high), weights)
        if rows.values.is_floating_point() and rows.values.isnan().any():  # a table's blanks are not gaps
            rows = rows.with_gaps()

        # The data set's own labels decide the split, so it is the same for a model that does not learn them.
        strata = stored["labels"].numpy() if "labels" in stored else None
        is_held_out = torch.from_numpy(held_out(dataset.rows, strata, fraction))
        return rows.subset(~is_held_out), rows.subset(is_held_out)

    def uploaded(self, dataset_id: str) -> tuple[Profile, NDArray[Any]]:
        """Return a data set's profile, and its own cells [rows, columns]."""
        with self._database.read() as session:
            dataset = session.get_one(DatasetRow, dataset_id)
        stored = safetensors.torch.load_file(self._cache.fetch(dataset.blob_id))
        return Profile.model_validate(dataset), stored["values"].numpy()

    def parent(self) -> Parts:
        """Return the model that the job starts from, or evaluates."""
        with self._database.read() as session:
            blob_id = session.get_one(ModelRow, self._plan.parent).blob_id
        content = blobs.read(self._database, blob_id)
        return model_file.read(content).copy_to(self.device)
