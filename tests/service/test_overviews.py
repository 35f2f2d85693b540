import numpy as np
import pytest
import safetensors.numpy

from tests.deployments import bars
from tests.servers import wait_for


def flat(metric):
    fits = {f"{part}.{name}": value for part in ("training", "validation") for name, value in metric.pop(part).items()}
    return metric | fits


def test_curves_are_the_metrics_as_columns(api, pretrained):
    metrics = [flat(metric) for metric in api.everything(f"/jobs/{pretrained['id']}/metrics")]
    for after in (0, 70):  # the first layer has no label error
        curves = api.ok("GET", f"/jobs/{pretrained['id']}/curves", params={"after": after})
        columns = {name: [metric[name] for metric in metrics[after:]] for name in metrics[0]}
        assert curves["columns"] == {name: pytest.approx(values) for name, values in columns.items() if any(values)}
        assert not curves["has_more"]
    past_the_end = api.ok("GET", f"/jobs/{pretrained['id']}/curves", params={"after": len(metrics)})
    assert past_the_end["columns"] == {"id": [], "stage": [], "epoch": []}


def test_a_job_without_validation_rows_has_only_training_curves(newcomer):
    job = newcomer.train("pretrain", dataset=newcomer.upload(bars()[0]), hidden=[2], epochs=2, validation=0)
    columns = newcomer.ok("GET", f"/jobs/{job['id']}/curves")["columns"]
    assert {name.partition(".")[0] for name in columns} == {"id", "stage", "epoch", "rows_per_second", "training"}


def test_filters_are_the_first_layers_weights_without_the_labels(newcomer):
    model = newcomer.train("pretrain", dataset=newcomer.upload(*bars()), hidden=[5], epochs=1)["model"]
    weights = safetensors.numpy.load(newcomer.get(f"/v1/models/{model}/weights").content)["layers.0.weight"]
    filters = newcomer.ok("GET", f"/models/{model}/filters", params={"after": 2, "limit": 10})
    np.testing.assert_array_equal(filters["weights"], weights.T[2:])
    assert filters["units"] == [{"column": column, "category": None} for column in range(16)]
    assert newcomer.ok("GET", f"/models/{model}/filters", params={"after": 5})["weights"] == []


def test_the_queue_lists_your_jobs_in_turn_and_names_other_users_only_to_the_admin(api, newcomer, endless):
    running = newcomer.reaches(endless(), "running")
    request = {"dataset": running["dataset"], "hidden": [2], "device": "cuda"}
    paused, later, sooner = (newcomer.submit("pretrain", **request, priority=priority) for priority in (9, 0, 1))
    newcomer.ok("POST", f"/jobs/{paused['id']}/pause")
    queue = wait_for(lambda: (now := newcomer.ok("GET", "/queue"))["shares"][0]["device_seconds"] > 0 and now)
    assert [job["id"] for job in queue["jobs"]] == [job["id"] for job in (running, sooner, later, paused)]

    stranger = api.new_user(f"beside-{newcomer.name}").ok("GET", "/queue")
    assert stranger["jobs"] == []
    assert [share["user"] for share in stranger["shares"]] == [f"beside-{newcomer.name}", None]
    assert stranger["shares"][1]["queued"] >= 2
    (share,) = (share for share in api.ok("GET", "/queue")["shares"] if share["user"] == newcomer.name)
    assert (share["running"], share["queued"], share["weight"]) == (1, 2, 1)
    for job in (paused, later, sooner):
        newcomer.ok("POST", f"/jobs/{job['id']}/cancel")
