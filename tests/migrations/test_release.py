"""release-0.1.json.gz has the rows of a database that Hypnic 0.1 wrote, and that release's answers from it."""

import base64
import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from alembic import command
from sqlalchemy import LargeBinary, MetaData, null

from hypnic.migrations import schema
from hypnic.store.database.connections import Database
from tests.deployments import embedded

RELEASED = json.loads(gzip.decompress(Path(__file__).with_name("release-0.1.json.gz").read_bytes()))


@pytest.fixture
def api(settings):
    database, tables = Database(settings), MetaData()
    with database.write() as session:
        command.upgrade(schema.configuration(session.connection()), "0001")
        tables.reflect(session.connection())
        for table in tables.sorted_tables:
            binary = {column.name for column in table.c if isinstance(column.type, LargeBinary)}
            for row in RELEASED["tables"].get(table.name, ()):
                row = row | {name: base64.b64decode(row[name]) for name in binary}
                session.execute(
                    table.insert().values({name: null() if row[name] is None else row[name] for name in row})
                )
    database.engine.dispose()
    with embedded(settings.home, HYPNIC_DATABASE_URL=settings.database_url or "") as deployment:
        yield deployment.api


def keeps(new, old):
    """Whether a reply says all that the old one did."""
    if isinstance(old, dict):
        return all(keeps(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


def test_what_the_last_release_stored_opens_serves_and_trains_on(api):
    for path, items in RELEASED["lists"].items():
        assert keeps(api.everything(path), items), path
    for call in RELEASED["calls"]:
        reply = api.ok("POST", call["path"], {"rows": call["rows"]})
        for name, old in call["reply"].items():
            assert reply[name] == old or np.allclose(reply[name], old, rtol=1e-4, atol=1e-4), call["path"]

    paused, *_, first = RELEASED["lists"]["/jobs"]
    api.ok("POST", f"/jobs/{paused['id']}/resume")
    assert api.finished(paused)["status"] == "succeeded"
    assert [each["epoch"] for each in api.everything(f"/jobs/{paused['id']}/metrics")] == list(range(1, 151))
    child = api.train("wake-sleep", dataset=first["dataset"], model=first["model"], epochs=1)
    assert np.shape(api.ok("POST", f"/models/{child['model']}/sample", {"count": 2, "label": "down"})["rows"]) == (
        2,
        16,
    )

    scales = []
    for dataset in RELEASED["lists"]["/datasets"]:
        model = api.train("pretrain", dataset=dataset["id"], hidden=[2], epochs=1)["model"]
        scales.append([api.ok("GET", f"/models/{model}")["transform"][end] for end in ("low", "high")])
    assert scales == [[-2.5, 7], [0, 1], [0, 255]]
