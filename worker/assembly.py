"""From a job's row to a training run on a device."""

from typing import Any

import safetensors.torch
import torch

from hypnic.data.split import held_out
from hypnic.data.transform import column_order, label_positions
from hypnic.engine import stages
from hypnic.engine.dbn import DBN
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.recipe import Recipe, Schedule
from hypnic.engine.rows import Rows, Scale
from hypnic.engine.training import Training
from hypnic.model import Model
from hypnic.schemas.datasets import Profile
from hypnic.schemas.options import ChosenOptions, Ramp, Steps
from hypnic.store import blobs
from hypnic.store.database import Database
from hypnic.store.tables import DatasetRow, JobRow, ModelRow
from hypnic.worker.dataset_cache import DatasetCache


def assemble(job: JobRow, database: Database, cache: DatasetCache, kernels: Kernels, device: torch.device) -> Training:
    options, transform = job.options, job.transform
    with database.read() as session:
        dataset = session.get_one(DatasetRow, job.dataset)
        apart = session.get_one(DatasetRow, options.validation) if isinstance(options.validation, str) else None
        parent = session.get_one(ModelRow, job.parent) if job.parent else None

    def load(row: DatasetRow, fraction: float) -> tuple[Rows, Rows]:
        """Its rows in the model's terms: those to train on, and those held out."""
        stored, profile = safetensors.torch.load_file(cache.fetch(row.blob_id)), Profile.model_validate(row)
        values, labels = stored["values"], stored.get("labels")
        mask = torch.from_numpy(held_out(row.rows, None if labels is None else labels.numpy(), fraction))
        if order := column_order(transform, profile):
            values = values[:, order]
        labels = torch.tensor(label_positions(transform, profile))[labels].to(device) if transform.classes else None
        rows = Rows.of(values.to(device), labels, Scale(transform.low, transform.high))
        return rows.subset(~mask), rows.subset(mask)

    rows, validation = load(dataset, options.fraction_held_out)
    if apart:
        validation, _ = load(apart, 0)
    if parent:
        network = Model.from_bytes(blobs.read(database, parent.blob_id)).network
        plan = stages.wake_sleep(network.copy_to(device), kernels)
    else:
        network = DBN.random(transform.columns, job.hidden, len(transform.classes), options.seed, device)
        plan = stages.pretraining(network, kernels)
    return Training(plan, _recipe(options), rows, validation)


def _recipe(options: ChosenOptions) -> Recipe:
    return Recipe(
        epochs=options.epochs,
        batch_size=options.batch_size,
        learning_rate=_schedule(options.learning_rate),
        momentum=_schedule(options.momentum),
        weight_decay=_schedule(options.weight_decay),
        gibbs_steps=_schedule(options.gibbs_steps),
        persistent=options.sampler == "pcd",
        centering=options.centering,
        seed=options.seed,
    )


def _schedule(option: float | Steps[Any] | Ramp[Any]) -> Schedule:
    if isinstance(option, Steps):
        return Schedule(option.steps)
    return Schedule(option.ramp, ramp=True) if isinstance(option, Ramp) else Schedule({1: option})
