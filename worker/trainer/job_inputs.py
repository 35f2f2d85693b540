"""A job's data sets and the model that it starts from, on its device."""

import safetensors.torch
import torch

from hypnic import model_file
from hypnic.data.columns.coding import dataset_units
from hypnic.data.columns.transform import label_positions
from hypnic.data.split import held_out
from hypnic.engine.rows import Rows, Scale
from hypnic.spec.layout import Profile
from hypnic.store import blobs
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import DatasetRow, JobRow, ModelRow
from hypnic.worker.trainer.dataset_cache import DatasetCache


class JobInputs:
    def __init__(self, job: JobRow, database: Database, cache: DatasetCache, device: torch.device) -> None:
        self._job, self._database, self._cache, self.device = job, database, cache, device

    def rows(self, dataset_id: str, fraction: float = 0) -> tuple[Rows, Rows]:
        """In the model's terms: those to train on, and those held out."""
        with self._database.read() as session:
            dataset, transform = session.get_one(DatasetRow, dataset_id), self._job.transform
        stored, profile = (
            safetensors.torch.load_file(self._cache.fetch(dataset.blob_id)),
            Profile.model_validate(dataset),
        )
        labels, weights = stored.get("labels"), stored.get("weights")
        mask = torch.from_numpy(held_out(dataset.rows, None if labels is None else labels.numpy(), fraction))
        values, low, high = dataset_units(transform, profile, stored["values"].numpy())
        labels = torch.tensor(label_positions(transform, profile))[labels] if transform.classes else None
        labels, weights = (None if each is None else each.to(self.device) for each in (labels, weights))
        rows = Rows.of(torch.from_numpy(values).to(self.device), labels, Scale(low, high), weights)
        rows = rows.with_gaps() if profile.missing else rows
        return rows.subset(~mask), rows.subset(mask)

    def parent(self) -> model_file.Parts:
        with self._database.read() as session:
            blob_id = session.get_one(ModelRow, self._job.parent).blob_id
        return model_file.read(blobs.read(self._database, blob_id)).copy_to(self.device)
