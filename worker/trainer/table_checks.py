"""The part of an evaluation that compares a table's samples with its real rows, in the user's own values."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hypnic.data.columns.cells import to_cells
from hypnic.data.columns.coding import in_models_words
from hypnic.data.columns.transform import column_order
from hypnic.data.notation.remarks import without_remarks
from hypnic.engine.evaluation.sample_checks import SAMPLES_PER_STEP
from hypnic.engine.evaluation.tasks import Task
from hypnic.engine.rows import RowSet, chunk_size
from hypnic.measures.comparison import UNLISTED, Cells, Column, Comparison, Measure
from hypnic.measures.table import FEWEST_ROWS, TableMeasures
from hypnic.model import Model
from hypnic.planning.kinds import EvaluatePlan, column_keys
from hypnic.schemas.measures import TableQuality
from hypnic.spec.column_base import POOLED
from hypnic.spec.transform import Transform
from hypnic.worker.trainer.job_inputs import JobInputs

MOST_COLUMNS = 100  # besides the label
MOST_ROWS = 10_000  # of each set of real rows
MOST_TRAINING_CELLS = 2**23  # that are searched for a sample's nearest row
STEP_COSTS = {"detection": 20, "efficacy": 20, "nearness": 2}  # as `Task.cost`; the others are 1

LABEL = Column(name=None, is_category=True)


class _Selection(NamedTuple):
    """The model's columns that are measured. The label follows them, if the model and the data set have one."""

    transform: Transform
    positions: list[int]
    labelled: bool

    def columns(self) -> list[Column]:
        names = column_keys(self.transform)
        specs = self.transform.each_kind()
        columns = []
        for position in self.positions:
            words = specs[position].words
            pooled = words.index(POOLED) if POOLED in words else UNLISTED
            columns.append(Column(names[position], bool(words), pooled))
        return [*columns, LABEL] if self.labelled else columns


class TableChecks:
    """Run its tasks, and then ask for its result. With too few rows it has neither."""

    def __init__(
        self, plan: EvaluatePlan, inputs: JobInputs, model: Model, rows: RowSet, training: RowSet | None
    ) -> None:
        options = plan.options
        random = np.random.default_rng(options.seed)
        selection = _select_columns(plan, random)
        columns = selection.columns()

        searched = None
        if options.training and training:
            held_out = _real_cells(inputs, plan.dataset, _by_weight(rows, MOST_ROWS, random), selection)
            reference = _real_cells(inputs, options.training, _by_weight(training, MOST_ROWS, random), selection)
            searched_rows = training.at_most(MOST_TRAINING_CELLS // len(columns))
            searched = _real_cells(inputs, options.training, searched_rows, selection)
        else:
            both = _real_cells(inputs, plan.dataset, _by_weight(rows, 2 * MOST_ROWS, random), selection)
            reference, held_out = np.array_split(both, 2)

        self.tasks: list[Task] = []
        self._measures = None
        if min(len(reference), len(held_out), options.draws) < FEWEST_ROWS:
            return

        target = None
        if plan.target_column is not None:
            target = selection.positions.index(plan.target_column)
        elif selection.labelled:
            target = columns.index(LABEL)
        sampling = _Sampling(model, selection, options.draws, options.seed)
        comparison = Comparison(columns, sampling.cells, reference, held_out, options.seed)
        self._measures = TableMeasures(comparison, searched, target)
        self.tasks = [sampling, *map(_Measuring, self._measures.parts)]

    def result(self) -> TableQuality | None:
        return self._measures.result() if self._measures else None


class _Sampling(Task):
    """Draws the rows that a call of `sample` would, and reads them back as cells."""

    name = "table_samples"

    def __init__(self, model: Model, selection: _Selection, count: int, seed: int) -> None:
        self._model = model
        self._selection = selection
        self._seed = seed
        self._chunk_size = min(SAMPLES_PER_STEP, chunk_size(selection.transform.units))
        self.steps = math.ceil(count / self._chunk_size)
        self.cells = np.zeros((count, len(selection.columns())), np.float32)

    def step(self, index: int) -> None:
        transform, positions, labelled = self._selection
        offset = index * self._chunk_size
        cells = self.cells[offset : offset + self._chunk_size]
        if labelled:
            rows, labels = self._model.sample_with_labels(len(cells), seed=self._seed, offset=offset)
            cells[:, -1] = [transform.classes.index(label) for label in labels]
        else:
            rows = self._model.sample(len(cells), seed=self._seed, offset=offset)
        cells[:, : len(positions)] = without_remarks(to_cells(transform, rows)[:, positions])

    def state(self) -> dict[str, Tensor]:
        return {"cells": torch.from_numpy(self.cells)}


class _Measuring(Task):
    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self.name = measure.name
        self.steps = len(measure.results)
        self.cost = STEP_COSTS.get(measure.name, 1)

    def step(self, index: int) -> None:
        self._measure.step(index)

    def state(self) -> dict[str, Tensor]:
        return {"results": torch.from_numpy(self._measure.results)}


def _select_columns(plan: EvaluatePlan, random: np.random.Generator) -> _Selection:
    """Choose all the columns or, of a wide table, the target and some others at random."""
    transform = plan.spec.transform
    shuffled = random.permutation(transform.columns).tolist()
    target_first = sorted(shuffled, key=lambda position: position != plan.target_column)
    return _Selection(transform, sorted(target_first[:MOST_COLUMNS]), labelled=bool(transform.classes))


def _by_weight(rows: RowSet, most: int, random: np.random.Generator) -> RowSet:
    """Return some of the rows in random order, each kept with a chance in proportion to its weight.

    None is repeated, since trees would know a repeated row for a real one.
    """
    weights = rows.row_weights.cpu().numpy()
    kept = np.flatnonzero(random.random(len(rows)) * weights.max() < weights)
    return rows.subset(torch.from_numpy(random.permutation(kept)[:most]))


def _real_cells(inputs: JobInputs, dataset_id: str, rows: RowSet, selection: _Selection) -> Cells:
    """Return some of a data set's rows as they were uploaded, and not as the model's units would give them back."""
    transform, positions, labelled = selection
    profile, values = inputs.uploaded(dataset_id)
    order = column_order(transform, profile) or range(transform.columns)
    model_specs = transform.each_kind()
    data_specs = profile.each_kind()
    indices = rows.indices.cpu().numpy()

    columns = []
    for position in positions:
        cells = without_remarks(values[indices, order[position]].astype(np.float64))
        if model_specs[position].words:
            cells = in_models_words(cells, data_specs[order[position]].words, model_specs[position].words)
        columns.append(cells)
    labels = rows.labels_at(rows.indices)
    if labelled and labels is not None:
        columns.append(labels.double().where(labels >= 0, np.nan).cpu().numpy())
    return np.stack(columns, 1, dtype=np.float32)
