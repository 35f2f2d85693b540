"""Record what a release stores, for test_release.py. Run it in a checkout of that release:

PYTHONPATH=src:. python PATH/TO/record.py PATH/TO/release-0.2.json.gz
"""

import base64
import gzip
import json
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import MetaData, create_engine

from tests.deployments import bars, embedded
from tests.servers import wait_for


class Recorder:
    def __init__(self, api):
        self.api = api
        self.keys = count()
        self.submissions = []

    def submit(self, kind, **request):
        key = f"key-{next(self.keys)}"
        job = self.api.ok("POST", f"/jobs/{kind}", request, headers={"Idempotency-Key": key})
        self.submissions.append({"kind": kind, "request": request, "key": key, "job": job["id"]})
        return job

    def finish(self, kind, **request):
        job = self.api.finished(self.submit(kind, **request))
        assert job["status"] == "succeeded", job["error"]
        return job["model"]

    def pause(self, kind, option, length, **request):
        """Pause a job part of the way through, doubling the option that sets its length until that can be done."""
        while True:
            job = self.submit(kind, **request, **{option: length}, seed=1)
            wait_for(lambda job=job: self.api.job(job)["progress"]["fraction"] > 0)
            self.api.post(f"/v1/jobs/{job['id']}/pause")
            wait_for(lambda job=job: self.api.job(job)["status"] != "running")
            if self.api.job(job)["status"] == "paused":
                return job["model"]
            self.submissions.pop()
            self.api.ok("DELETE", f"/jobs/{job['id']}")
            if job["model"]:
                self.api.ok("DELETE", f"/models/{job['model']}")
            length *= 2


def mixed_table():
    random = np.random.default_rng(0)
    lines = [
        f"{random.normal(170, 9):.1f},{random.choice(['red', 'green', 'blue', ''])},{random.choice(['yes', 'no'])}"
        for _ in range(200)
    ]
    return "\n".join(["height,colour,member", *lines]).encode()


def use_everything(recorder):
    """Leave data sets, models, and finished, paused and queued jobs of each kind. Return calls with their replies."""
    api = recorder.api
    images = api.upload(*bars(2000))
    others = api.upload(*bars(50, seed=1))
    table = api.ok("POST", "/datasets", files={"file": ("people.csv", mixed_table())})["id"]

    rate = {"ramp": {"1": 0.05, "3": 0}}
    dbn = recorder.finish("pretrain", dataset=images, hidden=[6, 5], epochs=2, learning_rate=rate, priority=3)
    dbn = recorder.finish("wake-sleep", dataset=images, model=dbn, epochs=2, validation=others, device="cpu")
    classifier = recorder.finish("finetune", dataset=images, model=dbn, epochs=2, dropout=0)
    helmholtz = recorder.finish("wake-sleep", dataset=images, hidden=[4], epochs=2, samples=3)
    mixed = recorder.finish("pretrain", dataset=table, hidden=[4], epochs=2, use_labels=False)
    api.ok("PUT", "/aliases/best", {"model": classifier})
    recorder.finish("evaluate", dataset=others, model="best", draws=50)
    api.ok("POST", "/models", files={"file": api.get(f"/v1/models/{mixed}/weights").content})

    slow = {"dataset": images, "batch_size": 1}
    unmade = recorder.pause("pretrain", "epochs", 10, hidden=[4, 4], **slow)
    recorder.pause("wake-sleep", "epochs", 10, model=dbn, validation=others, **slow)
    recorder.pause("wake-sleep", "epochs", 10, model=helmholtz, **slow)
    recorder.pause("finetune", "epochs", 10, model=dbn, learning_rate=0.01, **slow)
    recorder.pause("evaluate", "steps", 4000, dataset=others, model=dbn, enumerate=False, chains=10, draws=50)

    # These stay queued, since they wait for a paused job's model.
    for kind in ("pretrain", "wake-sleep", "finetune"):
        recorder.submit(kind, dataset=images, model=unmade, epochs=1, seed=1)
    recorder.submit("evaluate", dataset=others, model=unmade, draws=0, seed=1)

    rows = bars(3, seed=2)[0].reshape(3, 16).tolist()
    calls = [
        {"path": f"/models/{classifier}/classify", "rows": rows},
        {"path": f"/models/{dbn}/reconstruct", "rows": rows},
        {"path": f"/models/{helmholtz}/encode", "rows": rows},
        {"path": f"/models/{mixed}/score", "rows": [[171.5, "red", "yes"]]},
    ]
    return [call | {"reply": api.ok("POST", call["path"], {"rows": call["rows"]})} for call in calls]


def dump_tables(url):
    """Return the schema's revision and the rows of each table, apart from API keys and workers."""
    metadata = MetaData()
    with create_engine(url).connect() as connection:
        metadata.reflect(connection)
        tables = {
            name: [dict(row) for row in connection.execute(table.select()).mappings()]
            for name, table in metadata.tables.items()
            if name not in ("keys", "workers")
        }
    return tables.pop("alembic_version")[0]["version_num"], tables


def main(path):
    with TemporaryDirectory() as folder, embedded(Path(folder) / "home") as deployment:
        recorder = Recorder(deployment.api)
        calls = use_everything(recorder)
        lists = {path: deployment.api.everything(path) for path in ("/datasets", "/models", "/jobs", "/aliases")}
        revision, tables = dump_tables(deployment.database_url)
    record = {"revision": revision, "tables": tables, "lists": lists, "calls": calls}
    record["submissions"] = recorder.submissions
    text = json.dumps(record, default=lambda content: base64.b64encode(content).decode())
    Path(path).write_bytes(gzip.compress(text.encode()))


if __name__ == "__main__":
    main(sys.argv[1])
