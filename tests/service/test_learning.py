"""Helmholtz machines, finetuning, early stopping, and training on from models and checkpoints."""

import numpy as np
import pytest

from tests.deployments import bars
from tests.servers import wait_for
from tests.service.problems import refusal

IMAGES, LABELS = bars(100, seed=1)
ROWS = IMAGES.reshape(100, 16).tolist()


def ask(api, job, call, **body):
    return api.ok("POST", f"/models/{job['model']}/{call}", body or {"rows": ROWS})


def described(api, job, *fields):
    return [api.ok("GET", f"/models/{job['model']}")[field] for field in fields]


@pytest.fixture(scope="module")
def helmholtz(api, dataset):
    return api.train("wake-sleep", dataset=dataset, hidden=[12, 6], samples=5, batch_size=20, learning_rate=0.3, seed=1)


@pytest.fixture(scope="module")
def unlabelled(api, dataset):
    return api.train("pretrain", dataset=dataset, hidden=[24], use_labels=False, seed=1)


def test_a_helmholtz_machine_learns_and_serves(api, helmholtz):
    assert described(api, helmholtz, "architecture", "hidden") == ["helmholtz", [12, 6]]
    assert np.log(8) - 0.2 < helmholtz["result"]["validation"]["description_length"] < 3.5
    samples = np.array(ask(api, helmholtz, "sample", count=200, seed=0)["rows"]) > 127
    assert (samples[:, None] == (np.array(ROWS) > 127)).all(2).any(1).mean() > 0.7
    assert np.shape(ask(api, helmholtz, "encode")["rows"]) == (100, 6)
    assert np.shape(ask(api, helmholtz, "reconstruct")["rows"]) == (100, 16)
    familiar, strange = ask(api, helmholtz, "score", rows=[ROWS[0], [255, 0, 0] * 5 + [255]])["free_energy"]
    assert familiar + 5 < strange
    refusal(api.post(f"/v1/models/{helmholtz['model']}/classify", json={"rows": ROWS}), 422, "data_mismatch")


@pytest.mark.parametrize("parent", ["pretrained", "unlabelled", "helmholtz"])
def test_finetuning_adds_a_classifier_and_changes_no_other_answer(api, dataset, parent, request):
    parent = request.getfixturevalue(parent)
    tuned = api.train("finetune", dataset=dataset, model=parent["model"], epochs=40, batch_size=20, seed=1)

    assert described(api, tuned, "finetuned", "parent") == [True, parent["model"]]
    assert ask(api, tuned, "classify")["labels"] == LABELS.tolist()
    for call, body in ("reconstruct", {}), ("encode", {}), ("score", {}), ("sample", {"count": 3, "seed": 0}):
        assert ask(api, tuned, call, **body) == ask(api, parent, call, **body)
    by_label = api.post(f"/v1/models/{tuned['model']}/sample", json={"count": 1, "label": "down"})
    assert by_label.is_success == described(api, tuned, "label_group")[0] == (parent["hidden"] == [24, 48])

    again = api.train("finetune", dataset=dataset, model=tuned["model"], epochs=1, learning_rate=0)
    assert ask(api, again, "classify") == ask(api, tuned, "classify")
    generative = api.train("wake-sleep", dataset=dataset, model=tuned["model"], epochs=1)
    assert described(api, generative, "finetuned", "transform") == described(api, parent, "finetuned", "transform")


def test_early_stopping_ends_with_the_best_epochs_model(api):
    noise = api.upload(np.random.default_rng(0).integers(0, 2, (60, 40)))  # which can only be overfitted
    request = {"dataset": noise, "hidden": [60], "validation": 0.5, "learning_rate": 0.2, "batch_size": 5, "seed": 1}
    job = api.train("wake-sleep", **request, epochs=500, patience=7)

    metrics = api.everything(f"/jobs/{job['id']}/metrics")
    assert job["result"] == min(metrics, key=lambda each: each["validation"]["description_length"]) == metrics[-8]
    assert job["progress"]["fraction"] == 1
    assert (
        api.outcome(job)[0] == api.outcome(api.submit("wake-sleep", **request, epochs=len(metrics) - 7, keep="last"))[0]
    )


@pytest.mark.parametrize(("kind", "parent"), [("pretrain", "pretrained"), ("wake-sleep", "helmholtz")])
def test_training_on_starts_from_the_model_as_it_is(api, dataset, kind, parent, request):
    parent = request.getfixturevalue(parent)
    child = api.train(kind, dataset=dataset, model=parent["model"], epochs=1, learning_rate=0)
    assert api.outcome(child)[0] == api.outcome(parent)[0]


def test_a_stages_checkpoint_becomes_a_model_that_new_layers_go_on_top_of(api, dataset, pretrained):
    first, last = api.everything(f"/jobs/{pretrained['id']}/checkpoints")
    rbm = api.ok("POST", f"/jobs/{pretrained['id']}/snapshot", params={"checkpoint": first["id"]})
    assert (rbm["architecture"], rbm["hidden"], rbm["transform"]["classes"]) == ("rbm", [24], [])
    latest = {"model": api.ok("POST", f"/jobs/{pretrained['id']}/snapshot")["id"]}
    assert ask(api, latest, "classify") == ask(api, pretrained, "classify")
    refusal(api.post(f"/v1/jobs/{pretrained['id']}/snapshot?checkpoint={last['id'] + 1}"), 404, "not_found")

    deeper = api.train("pretrain", dataset=dataset, model=rbm["id"], hidden=[30], epochs=60, batch_size=20, seed=1)

    assert described(api, deeper, "architecture", "hidden", "label_group") == ["dbn", [24, 30], True]
    assert {each["stage"] for each in api.everything(f"/jobs/{deeper['id']}/metrics")} == {"layer-2"}
    assert ask(api, deeper, "classify")["labels"] == LABELS.tolist()


def test_a_stopped_jobs_best_epoch_can_be_had(newcomer):
    noise = newcomer.upload(np.random.default_rng(0).integers(0, 2, (60, 40)))
    request = {"dataset": noise, "hidden": [60], "validation": 0.5, "learning_rate": 0.2, "batch_size": 5, "seed": 1}
    path = f"/jobs/{(job := newcomer.submit('wake-sleep', **request, epochs=100_000))['id']}"
    wait_for(lambda: len(newcomer.everything(f"{path}/metrics")) > 20)
    newcomer.ok("POST", f"{path}/pause")
    newcomer.reaches(job, "paused")
    best = min(newcomer.everything(f"{path}/metrics"), key=lambda each: each["validation"]["description_length"])

    models = (
        newcomer.ok("POST", f"{path}/snapshot?best=true")["id"],
        newcomer.train("wake-sleep", **request, epochs=best["epoch"], keep="last")["model"],
    )

    assert len({newcomer.get(f"/v1/models/{model}/weights").content for model in models}) == 1


def test_a_running_jobs_checkpoint_can_be_served(newcomer, endless):
    newcomer.reaches(job := endless(), "running")
    newcomer.ok("POST", f"/jobs/{job['id']}/pause")
    newcomer.reaches(job, "paused")
    newcomer.ok("POST", f"/jobs/{job['id']}/resume")
    snapshot = {"model": newcomer.ok("POST", f"/jobs/{job['id']}/snapshot")["id"]}
    assert np.shape(ask(newcomer, snapshot, "sample", count=2, label="down")["rows"]) == (2, 16)


def test_what_cannot_work_is_refused_at_submission(api, dataset, pretrained, unlabelled, helmholtz):
    bare, dbn, machine = api.upload(IMAGES), pretrained["model"], helmholtz["model"]
    for kind, body, cause in [
        ("pretrain", {"model": machine}, "no RBM to pretrain"),
        ("pretrain", {"model": dbn, "use_labels": False}, "cannot train on without"),
        ("pretrain", {"model": dbn, "hidden": [1] * 99}, "101 hidden layers"),
        ("pretrain", {"hidden": [2], "patience": 3, "validation": 0}, "would have none"),
        ("pretrain", {"hidden": [2], "patience": 3, "keep": "last"}, "rules out"),
        ("wake-sleep", {"model": dbn, "hidden": [2]}, "either model"),
        ("wake-sleep", {"model": dbn, "samples": 5}, "Only a Helmholtz"),
        ("wake-sleep", {"hidden": [2], "gibbs_steps": 2}, "no Gibbs chain"),
        ("wake-sleep", {"hidden": [1000], "samples": 1000}, "unit states"),
        ("finetune", {"model": unlabelled["model"], "dataset": bare}, "two or more labels"),
        ("finetune", {"model": dbn, "dataset": bare}, "has none"),
        ("evaluate", {"model": dbn, "dataset": api.upload(np.eye(3))}, "3 columns"),
    ]:
        response = api.post(f"/v1/jobs/{kind}", json={"dataset": dataset} | body)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text


def test_by_default_very_sparse_rows_teach_which_cells_are_on_together(api):
    random = np.random.default_rng(0)
    rows = random.random((3000, 30)) < np.where(random.random((3000, 1)) < 0.1, 0.1, 0.002)
    job = api.train("pretrain", dataset=api.upload(rows), seed=0)
    samples = np.array(ask(api, job, "sample", count=5000, seed=0)["rows"])
    assert samples.sum(1).var() == pytest.approx(rows.sum(1).var(), rel=0.4)  # independent cells would give a third
