from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.deployments import bars
from tests.servers import wait_for
from tests.service.problems import refusal

IMAGES, LABELS = bars()


def test_every_epoch_of_every_layer_has_its_metrics(api, pretrained):
    metrics = api.everything(f"/jobs/{pretrained['id']}/metrics", limit=50)
    expected = [(f"layer-{layer}", epoch) for layer in (1, 2) for epoch in range(1, 61)]
    assert [(metric["stage"], metric["epoch"]) for metric in metrics] == expected
    first, last = metrics[0], metrics[-1]
    assert last == pretrained["result"]
    assert (first["validation"]["label_error"], last["validation"]["label_error"]) == (None, 0)
    assert last["training"]["reconstruction_error"] < first["training"]["reconstruction_error"] / 10
    assert last["free_energy_gap"] == last["validation"]["free_energy"] - last["training"]["free_energy"]
    assert pretrained["progress"] == {"stage": "layer-2", "epoch": 60, "fraction": 1, "seconds_left": 0}


def test_each_stage_leaves_a_checkpoint(api, pretrained):
    checkpoints = api.everything(f"/jobs/{pretrained['id']}/checkpoints")
    assert [(each["stage"], each["epoch"]) for each in checkpoints] == [("layer-1", 60), ("layer-2", 60)]


def test_the_new_model_names_its_parent(api, pretrained, trained):
    model = api.ok("GET", f"/models/{trained['model']}")
    assert (model["parent"], model["job"], model["hidden"]) == (pretrained["model"], trained["id"], [24, 48])


def test_the_event_stream_goes_on_from_any_event(api, pretrained):
    events = api.events(pretrained)
    assert [number for number, _, _ in events] == list(range(1, len(events) + 1))
    assert [data["status"] for _, name, data in events if name == "status"] == ["queued", "running", "succeeded"]
    assert [data for _, name, data in events if name == "metric"] == api.everything(f"/jobs/{pretrained['id']}/metrics")
    assert api.events(pretrained, **{"Last-Event-ID": "70"}) == events[70:]


def test_cancelling_stops_a_running_job_and_a_queued_one_never_starts(newcomer, endless):
    running, queued = endless(), endless()
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(newcomer.events, running)
        wait_for(lambda: newcomer.job(running)["progress"]["seconds_left"])
        assert "running" in refusal(newcomer.get(f"/v1/models/{running['model']}"), 409, "conflict")
        refusal(newcomer.delete(f"/v1/jobs/{running['id']}"), 409, "conflict")
        assert newcomer.ok("POST", f"/jobs/{queued['id']}/cancel")["status"] == "cancelled"
        assert newcomer.ok("POST", f"/jobs/{running['id']}/cancel")["stop"] == "cancel"
    assert watched.result()[-1][1:] == ("status", {"status": "cancelled", "attempt": 1, "reason": None})
    epochs_done = newcomer.job(running)["progress"]["epoch"] - 1
    assert len(newcomer.everything(f"/jobs/{running['id']}/metrics")) >= epochs_done
    assert newcomer.job(queued)["attempt"] == 0
    newcomer.ok("DELETE", f"/jobs/{running['id']}")
    assert [job["id"] for job in newcomer.everything("/jobs")] == [queued["id"]]


def test_a_finished_job_cannot_be_cancelled(api, trained):
    assert "succeeded" in refusal(api.post(f"/v1/jobs/{trained['id']}/cancel"), 409, "conflict")


def test_one_idempotency_key_makes_one_job(newcomer):
    body = {"dataset": newcomer.upload(IMAGES), "hidden": [2], "epochs": 1}
    key = {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: newcomer.ok("POST", "/jobs/pretrain", body, headers=key), range(8)))
    assert {job["id"] for job in jobs} == {job["id"] for job in newcomer.everything("/jobs")} == {jobs[0]["id"]}
    refusal(newcomer.post("/v1/jobs/pretrain", json=body | {"epochs": 2}, headers=key), 409, "conflict")


def test_a_run_that_diverges_fails_once_and_says_what_to_change(api, dataset):
    job = api.finished(api.submit("pretrain", dataset=dataset, hidden=[8], learning_rate=1e6))
    assert (job["status"], job["attempt"], job["error"]["code"]) == ("failed", 1, "diverged")
    assert "Lower learning_rate" in job["error"]["detail"]


@pytest.mark.parametrize("rows", [np.array([[0], [1], [1]]), np.array([[0, 3, 9]])], ids=["one column", "one row"])
def test_the_smallest_data_sets_train_by_default(newcomer, rows):
    job = newcomer.train("pretrain", dataset=newcomer.upload(rows), hidden=[3])
    samples = newcomer.ok("POST", f"/models/{job['model']}/sample", {"count": 500, "seed": 0})["rows"]
    np.testing.assert_allclose(np.mean(samples, 0), rows.mean(0), atol=0.1 * rows.max())
    assert "without labels" in refusal(
        newcomer.post(f"/v1/models/{job['model']}/classify", json={"rows": rows.tolist()}), 422, "data_mismatch"
    )


def test_columns_are_matched_by_name_and_labels_by_spelling(newcomer):
    def upload(header, lines):
        text = "\n".join([header, *lines * 50])
        return newcomer.ok("POST", "/datasets", files={"file": text.encode()}, data={"label_column": "kind"})["id"]

    training, validation = upload("a,b,kind", ["1,0,cat", "0,1,dog"]), upload("b,kind,a", ["1,dog,0"])
    job = newcomer.train("pretrain", dataset=training, validation=validation, hidden=[8], batch_size=10, seed=0)
    assert job["result"]["validation"]["label_error"] == 0
    assert job["result"]["validation"]["reconstruction_error"] < 0.01


def test_the_papers_settings_can_be_expressed(api, dataset, pretrained):
    options = {
        "batch_size": 100,
        "learning_rate": 0.01,
        "weight_decay": 0.0002,
        "momentum": {"steps": {"1": 0.5, "6": 0.9}},
        "gibbs_steps": {"steps": {"1": 3, "101": 6, "201": 10}},
        "centering": False,
        "precision": "auto",
        "epochs": 202,
    }
    job = api.train("wake-sleep", dataset=dataset, model=pretrained["model"], **options)
    assert job["options"].items() >= options.items()


@pytest.mark.parametrize(
    ("change", "status", "code", "cause"),
    [
        ({"gibbs_steps": 0}, 422, "invalid_request", "gibbs_steps: Input should be greater than or equal to 1"),
        ({"gibbs_steps": {"steps": {"1": 3, "5": 0}}}, 422, "invalid_request", "gibbs_steps.steps.5"),
        ({"momentum": {"ramp": {"2": 0.5}}}, 422, "invalid_request", "must start at 1"),
        ({"hidden": []}, 422, "invalid_request", "hidden"),
        ({"hidden": [10_000, 10_000]}, 422, "over_limit", "100,180,000 weights, and the limit is 50,000,000"),
        ({"hidden": [10_000], "batch_size": 10_000}, 422, "over_limit", "batch_size"),
        ({"epoch": 3}, 422, "invalid_request", "epoch: Extra inputs"),
        ({"validation": 1}, 422, "invalid_request", "validation: Input should be less than 1."),
        ({"validation": "dataset_0"}, 404, "not_found", "dataset_0"),
        ({"dataset": "no\0such"}, 404, "not_found", "no data set"),
    ],
)
def test_a_bad_request_is_refused_at_submission(api, dataset, change, status, code, cause):
    response = api.post("/v1/jobs/pretrain", json={"dataset": dataset, "hidden": [4]} | change)
    assert cause in refusal(response, status, code)


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (IMAGES[:, :3], LABELS, "12 columns, and the model takes 16"),
        (IMAGES * 4.0, LABELS, "1020 is out of range"),
        (IMAGES, None, "the data set has none"),
        (IMAGES, np.char.add(LABELS, "!"), "does not know the label 'across!'"),
    ],
    ids=["width", "range", "no labels", "other labels"],
)
def test_data_that_does_not_fit_the_model_is_refused_at_submission(api, dataset, model, rows, labels, cause):
    misfit = api.upload(rows, labels)
    for body in ({"dataset": misfit}, {"dataset": dataset, "validation": misfit}):
        assert cause in refusal(api.post("/v1/jobs/wake-sleep", json={"model": model} | body), 422, "data_mismatch")
