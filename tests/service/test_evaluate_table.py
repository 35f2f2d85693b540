import json

import numpy as np
import pytest

from tests.deployments import bars
from tests.servers import wait_for
from tests.service.problems import refusal

QUICK = {"enumerate": False, "steps": 10, "draws": 300, "seed": 0}


def upload(api, rows, seed, order=("height", "town", "smoker", "label"), towns=("Ayr", "Ely", "Rye")):
    random = np.random.default_rng(seed)
    lines = [",".join(order)]
    for big in random.random(rows) < 0.3:
        cells = {
            "height": f"{random.normal(150 + 40 * big, 3):.1f}",
            "town": towns[-1] if big else random.choice(towns[:-1]),
            "smoker": random.choice(["no", "yes"]),
            "label": "big" if big else "small",
        }
        lines.append(",".join(cells[name] for name in order))
    return api.ok("POST", "/datasets", files={"file": "\n".join(lines).encode()})["id"]


@pytest.fixture(scope="module")
def training(api):
    return api.train("pretrain", dataset=upload(api, 600, 0), seed=0)


@pytest.fixture(scope="module")
def request_fields(api, training):
    other_order = "smoker", "label", "town", "height"
    return {"model": training["model"], "dataset": upload(api, 300, 1, other_order), **QUICK}


@pytest.fixture(scope="module")
def evaluated(api, request_fields):
    return api.train("evaluate", **request_fields)


def test_a_tables_samples_are_scored_beside_real_rows_and_independent_columns(evaluated):
    table = evaluated["result"]["table"]
    detection = table["detection"]
    efficacy = table["efficacy"]

    assert table["compared_with"] == "training"
    assert [column["name"] for column in table["columns"]] == ["height", "town", "smoker", None]
    assert detection["real"] > 0.8
    assert detection["samples"] > detection["independent"]
    assert max(table["shape_error"]["real"], table["shape_error"]["samples"]) < 0.1
    assert (efficacy["target"], efficacy["measure"], efficacy["score"]["real"]) == (None, "auc", 1)
    assert efficacy["score"]["samples"] > 0.95
    # Heights have one decimal, so a sample equals a training row only if it is rounded as the file's numbers are.
    assert table["nearness"]["copies"]["samples"] > 0.1
    assert "target" not in evaluated["options"]


def test_labels_are_scored_beside_always_guessing_the_commonest(evaluated):
    result = evaluated["result"]
    labels = result["labels"]
    big, small = labels["by_class"]

    assert labels["commonest"] == small["label"] == "small"
    assert labels["error_rate"] == pytest.approx({"model": result["error_rate"], "guess": big["rows"] / 300})
    assert big["recall"]["model"] == pytest.approx(result["confusion"][0][0] / big["rows"])
    assert min(big["auc"]["model"], big["average_precision"]["model"]) > 0.99


def test_it_pauses_among_the_trees_and_goes_on_to_the_same_result(server):
    api = server.api
    # Enough rows for the trees to outlast several heartbeats, on a fast machine too.
    model = api.train("pretrain", dataset=upload(api, 6000, 3), epochs=1, seed=0)["model"]
    fields = QUICK | {"model": model, "dataset": upload(api, 6000, 4), "draws": 6000}
    evaluated = api.train("evaluate", **fields)
    job = api.submit("evaluate", **fields)
    wait_for(lambda: api.job(job)["progress"]["stage"] in ("detection", "efficacy"))
    api.ok("POST", f"/jobs/{job['id']}/pause")
    assert api.reaches(job, "paused")["progress"]["fraction"] < 1
    api.ok("POST", f"/jobs/{job['id']}/resume")
    assert api.finished(job)["result"] == evaluated["result"]


def test_another_user_is_told_nothing_of_the_training_rows(api, newcomer, training):
    model = training["model"]
    api.ok("PATCH", f"/models/{model}", {"shared": True})
    dataset = upload(newcomer, 400, 2, towns=("Ely", "Rye"))  # so its words are numbered unlike the model's
    job = newcomer.train("evaluate", dataset=dataset, model=model, target="height", **QUICK)
    api.ok("PATCH", f"/models/{model}", {"shared": False})
    table = job["result"]["table"]

    assert (table["compared_with"], table["nearness"]) == ("evaluated", None)
    assert training["dataset"] not in json.dumps(job)
    assert table["columns"][1]["shape_error"]["samples"] == pytest.approx(0.35, abs=0.12)  # the share from Ayr
    assert (job["options"]["target"], table["efficacy"]["target"], table["efficacy"]["measure"]) == (
        ("height", "height", "r2")
    )
    assert table["efficacy"]["score"]["real"] > 0.9


def test_a_target_must_be_a_column_and_have_samples(api, request_fields):
    for fields, cause in ({"target": "hieght"}, "'height', 'town'"), ({"target": "town", "draws": 0}, "`draws`"):
        assert cause in refusal(api.post("/v1/jobs/evaluate", json=request_fields | fields), 422, "invalid_request")


def test_a_few_rows_or_images_get_no_table(api, request_fields, model):
    assert api.train("evaluate", **request_fields | {"dataset": upload(api, 9, 3)})["result"]["table"] is None
    assert api.train("evaluate", dataset=api.upload(*bars(seed=1)), model=model, **QUICK)["result"]["table"] is None
