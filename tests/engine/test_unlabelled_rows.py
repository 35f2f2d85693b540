"""Rows whose label is −1, among rows that have one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from hypnic.engine.chains.clusters import find_clusters
from hypnic.engine.evaluation.metrics import measure
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.training.stages.backpropagation import Backpropagation
from hypnic.engine.training.stages.dbn import Greedy
from tests.engine.reference import normalised
from tests.engine.rig import (
    RECIPE,
    arrays,
    assert_close,
    assert_mean_update,
    exact,
    examples,
    finetuning,
    finish,
    update_by,
)

COPIES = 10_000


def greedy(network, kernels):
    return [Greedy(network, kernels, fresh=True)]


def partly_labelled(count):
    values, labels = examples(count, 4, 3)
    labels[::2] = -1
    return values, labels


def test_the_mean_update_is_the_gradient_of_the_likelihood_with_missing_labels_summed_out(backend):
    network = backend.network([4, 3], 3)
    values, labels = partly_labelled(5)
    rows = backend.rows(values.repeat(COPIES, 0), labels.repeat(COPIES))
    stage = Greedy(network, backend.kernels, fresh=False)
    stage.begin(rows, replace(RECIPE, persistent=True, centering=False, batch_size=len(rows)))
    noise = backend.noise()

    def step(rate):
        stage.step(stage.fill_labels(rows.batch_at(rows.indices), noise), backend.settings(rate=rate), noise)

    for _ in range(20):  # the chains settle
        step(0)
    update = update_by(lambda: step(1), network)

    rbm = exact(network).top
    starts = np.hstack([values.repeat(3, 0), np.tile(np.eye(3), (5, 1))])  # each row with each label
    posterior = normalised(np.logaddexp.reduce(rbm.scores(starts), 1).reshape(5, 3))
    chances = np.where(labels[:, None] < 0, posterior, np.eye(3)[labels])
    joint = (np.eye(5)[:, :, None] * chances).reshape(5, 15, 1) * rbm.equilibrium()
    assert_mean_update(update, rbm.contrast(joint, starts), len(rows))


def test_backpropagation_learns_as_from_the_labelled_rows_alone(backend):
    network = backend.network([4, 3], 3)
    rows = backend.rows(*partly_labelled(12))
    updates = []
    for each in rows, rows.labelled():
        stage = Backpropagation(network, Classifier.on(network, 3), backend.kernels, 0, 0)
        stage.begin(each, RECIPE)
        batch = stage.fill_labels(each.batch_at(each.indices), backend.noise())
        updates.append(update_by(partial(stage.step, batch, backend.settings(), backend.noise()), stage.classifier))
    for name, update in updates[0].items():
        assert_close(update, updates[1][name])


def test_errors_and_clusters_count_only_the_labelled_rows(backend):
    network = backend.network([4, 3], 3)
    values, labels = partly_labelled(90)
    rows = backend.rows(values, labels)
    alone = backend.rows(values[1::2], labels[1::2])
    assert measure(backend.kernels, network, rows).label_error == measure(backend.kernels, network, alone).label_error
    for found, expected in zip(*(find_clusters(backend.kernels, network, each) for each in (rows, alone)), strict=True):
        assert_close(found, expected)


@pytest.mark.parametrize("stages", [greedy, finetuning])
def test_a_run_ends_though_no_validation_row_has_a_label(any_backend, stages):
    network = any_backend.network([4, 3], 3)
    rows = any_backend.rows(*partly_labelled(12))
    training = any_backend.training(stages, network, rows, rows.subset(slice(0, None, 2)), keep_best=True)
    before = arrays(training.stage.tensors())
    finish(training)
    for name, tensor in arrays(training.stage.tensors()).items():
        assert np.isfinite(tensor).all()
        assert not np.array_equal(tensor, before[name])
