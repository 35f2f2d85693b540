"""Each release-*.json.gz has the rows of a database that the release wrote, and its answers: see record.py."""

import base64
import gzip
import hashlib
import json
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import safetensors.numpy
from alembic import command
from sqlalchemy import LargeBinary, MetaData, null, select, text

from hypnic.migrations import schema
from hypnic.schemas.jobs import Kind
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import JobRow
from tests.deployments import embedded


def recording(version):
    return json.loads(gzip.decompress(Path(__file__).with_name(f"release-{version}.json.gz").read_bytes()))


def restore(settings, revision, rows):
    """Make the database that a release left."""
    database = Database(settings)
    tables = MetaData()
    with database.write() as session:
        command.upgrade(schema.configuration(session.connection()), revision)
        tables.reflect(session.connection())
        for table in tables.sorted_tables:
            binary = {column.name for column in table.c if isinstance(column.type, LargeBinary)}
            for row in rows.get(table.name, ()):
                row = row | {name: base64.b64decode(row[name]) for name in binary}
                values = {name: null() if value is None else value for name, value in row.items()}
                session.execute(table.insert().values(values))
    return database


@contextmanager
def upgraded_server(settings, revision, rows):
    restore(settings, revision, rows).engine.dispose()
    with embedded(settings.home, HYPNIC_DATABASE_URL=settings.database_url or "") as deployment:
        yield deployment.api


def keeps(new, old):
    """Whether a reply says all that the old one did."""
    if isinstance(old, dict):
        return all(keeps(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


def assert_same_answers(api, released):
    for path, items in released["lists"].items():
        assert keeps(api.everything(path), items), path
    for call in released["calls"]:
        reply = api.ok("POST", call["path"], {"rows": call["rows"]})
        for name, old in call["reply"].items():
            assert reply[name] == old or np.allclose(reply[name], old, rtol=1e-4, atol=1e-4), call["path"]


def test_what_0_1_stored_opens_serves_and_trains_on(settings):
    released = recording("0.1")
    with upgraded_server(settings, "0001", released["tables"]) as api:
        assert_same_answers(api, released)

        paused, *_, first = released["lists"]["/jobs"]
        api.ok("POST", f"/jobs/{paused['id']}/resume")
        assert api.finished(paused)["status"] == "succeeded"
        assert [each["epoch"] for each in api.everything(f"/jobs/{paused['id']}/metrics")] == list(range(1, 151))
        child = api.train("wake-sleep", dataset=first["dataset"], model=first["model"], epochs=1)
        samples = api.ok("POST", f"/models/{child['model']}/sample", {"count": 2, "label": "down"})
        assert np.shape(samples["rows"]) == (2, 16)

        scales = []
        for dataset in released["lists"]["/datasets"]:
            model = api.train("pretrain", dataset=dataset["id"], hidden=[2], epochs=1)["model"]
            scales.append([api.ok("GET", f"/models/{model}")["transform"][end] for end in ("low", "high")])
        assert scales == [[-3, 7], [0, 1], [0, 255]]  # a single row holds the first one's minimum, -2.5


def test_the_transforms_of_0_1_are_stored_with_kinds(settings):
    database = restore(settings, "0001", recording("0.1")["tables"])
    schema.upgrade(database)
    with database.read() as session:
        query = "SELECT CAST(transform AS TEXT) FROM jobs UNION ALL SELECT CAST(transform AS TEXT) FROM models"
        transforms = [json.loads(stored) for stored in session.scalars(text(query))]
    database.engine.dispose()
    runs = {(run["kind"], run.get("low"), run.get("high")) for each in transforms for run in each["kinds"]}
    assert runs == {("binary", None, None), ("intensity", 0, 255), ("intensity", -2.5, 7)}


def test_what_0_2_stored_opens_and_its_unfinished_jobs_finish(settings):
    released = recording("0.2")
    unfinished = [job for job in released["lists"]["/jobs"] if not job["finished_at"]]
    kinds = ["pretrain", "wake-sleep", "finetune", "evaluate"]
    assert {(job["kind"], job["status"]) for job in unfinished} == set(product(kinds, ["paused", "queued"]))

    with upgraded_server(settings, released["revision"], released["tables"]) as api:
        assert_same_answers(api, released)

        for submission in released["submissions"]:
            path = f"/v1/jobs/{submission['kind']}"
            key = {"Idempotency-Key": submission["key"]}
            assert api.post(path, json=submission["request"], headers=key).json()["id"] == submission["job"]
            assert api.post(path, json=submission["request"] | {"seed": 2}, headers=key).status_code == 409

        for job in unfinished:
            api.ok("POST", f"/jobs/{job['id']}/resume")
        for job in unfinished:
            assert api.finished(job)["status"] == "succeeded"
            if job["kind"] != "evaluate":
                metrics = api.everything(f"/jobs/{job['id']}/metrics")
                assert [each["id"] for each in metrics] == list(range(1, len(metrics) + 1))
                assert metrics[-1]["epoch"] == job["options"]["epochs"]


def test_a_job_from_0_2_still_holds_its_second_data_set(settings):
    database = restore(settings, "0003", recording("0.2")["tables"])
    schema.upgrade(database)
    with database.read() as session:
        jobs = session.scalars(select(JobRow)).all()
    database.engine.dispose()
    assert [job.other_dataset for job in jobs] == [job.plan.other_dataset for job in jobs]
    assert {job.plan.kind for job in jobs if job.other_dataset} == {Kind.WAKE_SLEEP, Kind.EVALUATE}


def test_another_user_is_never_shown_the_exact_extremes_of_a_model_from_0_2(settings):
    released = recording("0.2")
    model = next(each for each in released["lists"]["/models"] if "gaussian" in json.dumps(each["transform"]))
    column, spec = next(each for each in enumerate(model["transform"]["kinds"]) if each[1]["kind"] == "gaussian")
    path = f"/models/{model['id']}"
    with upgraded_server(settings, released["revision"], released["tables"]) as api:
        for job in released["lists"]["/jobs"]:  # or the child would wait behind them
            api.post(f"/v1/jobs/{job['id']}/cancel")
        api.ok("PATCH", path, {"shared": True})
        other = api.new_user("other")
        samples = other.ok("POST", f"{path}/sample", {"count": 2000})["rows"]
        assert all(spec["minimum"] < row[column] < spec["maximum"] for row in samples)

        table = "\n".join(",".join(map(str, row)) for row in [model["transform"]["column_names"], *samples[:50]])
        labels = "\n".join(map(str, (model["transform"]["classes"] * 50)[:50]))
        files = {"file": table.encode()} | ({"labels": labels.encode()} if labels else {})
        dataset = other.ok("POST", "/datasets", files=files)["id"]
        child = f"/models/{other.train('wake-sleep', dataset=dataset, model=model['id'], epochs=1)['model']}"

        secret = f"{spec['maximum']},".encode()
        assert secret in api.get(f"/v1{path}/weights").content
        for shown in "/models/shared", path, f"{path}/weights", child, f"{child}/weights":
            response = other.get(f"/v1{shown}")
            assert b"maximum" in response.content
            assert secret not in response.content, shown


def test_a_new_model_of_a_data_set_from_0_2_keeps_no_rare_value(settings):
    released = recording("0.2")
    tables = released["tables"]
    people = next(each for each in tables["datasets"] if each["name"] == "people.csv")
    old_model = next(each for each in released["lists"]["/models"] if each["dataset"] == people["id"])
    # The recorded file has no rare colour, so one row is given one.
    chunk = next(each for each in tables["chunks"] if each["blob_id"] == people["blob_id"])
    values = safetensors.numpy.load(base64.b64decode(chunk["content"]))["values"].copy()
    values[0, 1] = 3
    people["kinds"][1]["values"].append("violet")
    content = safetensors.numpy.save({"values": values})
    chunk["content"] = base64.b64encode(content)
    blob = next(each for each in tables["blobs"] if each["id"] == people["blob_id"])
    blob |= {"size": len(content), "digest": hashlib.sha256(content).hexdigest()}

    with upgraded_server(settings, released["revision"], tables) as api:
        for job in released["lists"]["/jobs"]:  # or the new ones would wait behind them
            api.post(f"/v1/jobs/{job['id']}/cancel")
        for kind in "pretrain", "wake-sleep":
            model = api.train(kind, dataset=people["id"], hidden=[2], epochs=1)["model"]
            height, colour, member = api.ok("GET", f"/models/{model}")["transform"]["kinds"]
            assert height["kind"] == "ordered"
            assert (colour["values"], colour["has_blank"]) == (["blue", "green", "red", "(other)"], True)
            assert member["values"] == ["no", "yes"]

        assert keeps(api.ok("GET", f"/models/{old_model['id']}"), old_model)
        child = api.train("pretrain", dataset=people["id"], model=old_model["id"], epochs=1)["model"]
        assert api.ok("GET", f"/models/{child}")["transform"]["kinds"][0]["kind"] == "gaussian"
