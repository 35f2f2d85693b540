"""Lists, claims and metrics with 100,000 jobs and a million metric rows, against a hundredth of that.

python -m benchmarks.queue_scale [--embedded]

Three users own the jobs, and a tenth of them are queued. Both servers run at once, and are timed in turn.
"""

import argparse
import statistics
import time
from contextlib import ExitStack
from functools import partial
from itertools import islice

from sqlalchemy import insert, select, text

from benchmarks.queue_rig import deployment
from hypnic.migrations import schema
from hypnic.schemas.jobs import Status
from hypnic.settings import Settings
from hypnic.store.catalog.keys import ensure_admin_key
from hypnic.store.database.connections import Database, allow_long_transaction
from hypnic.store.database.tables import BlobRow, JobRow, MetricRow, ModelRow, new_id
from hypnic.store.queue import jobs
from tests.lab import Lab, metric

SIZES = 1000, 100_000
USERS = "one", "two", "three"
TURNS = 101


def fill(lab, size):
    """With copies of one job that has succeeded and one that is queued. Returns a job with a full page of metrics."""
    done = lab.submit()
    lab.succeed(lab.claim())
    queued = lab.submit()
    owners, waiting = [lab.user(name) for name in USERS], size // 10 // len(USERS)
    with lab.database.write() as session:
        allow_long_transaction(session)

        def copies(table, id, changes):
            original = session.execute(select(table.__table__).filter_by(id=id)).mappings().one()
            add(table, ({**original, **change} for change in changes))

        def add(table, rows):
            while batch := list(islice(rows, 10_000)):
                session.execute(insert(table.__table__), batch)

        ids = [{"id": new_id("job"), "model": new_id("model"), "owner_id": owners[n % 3]} for n in range(size)]
        ended, model = ids[: -waiting * len(USERS)], lab.job(done).model
        copies(JobRow, done, ended)
        copies(JobRow, queued, ids[len(ended) :])
        blob = session.get(ModelRow, model).blob_id
        copies(BlobRow, blob, ({"id": j["id"], "owner_id": j["owner_id"]} for j in ended))
        copies(ModelRow, model, ({"id": j["model"], "owner_id": j["owner_id"], "blob_id": j["id"]} for j in ended))
        row = dict(metric(1))
        add(MetricRow, (row | {"job_id": ended[n % len(ended)]["id"], "id": n // len(ended)} for n in range(10 * size)))
        add(MetricRow, (row | {"job_id": done, "id": n} for n in range(2, 101)))
        session.execute(
            text("UPDATE users SET max_queued = NULL, queued = queued + :more WHERE NOT is_admin"), {"more": waiting}
        )
        if lab.database.engine.name == "postgresql":
            session.execute(text("ANALYZE"))  # as autovacuum soon would
    return done, ids[-1 - (size - 1) % 3]["id"]


def prepare(stack, embedded, size):
    """What to time, by name."""
    server = stack.enter_context(deployment(embedded))
    server.commands = [["api", "--port", "8000"]]
    server.home.mkdir(exist_ok=True)
    settings = Settings(home=server.home, database_url=server.database_url)
    schema.upgrade(database := Database(settings))
    ensure_admin_key(database, settings)
    lab = Lab(settings, database)
    done, last = fill(lab, size)
    user, worker, claims = stack.enter_context(server).api.new_user("one"), lab.worker(), []
    assert user.ok("GET", f"/jobs/{last}")["status"] == Status.QUEUED

    def get(path):
        user.get(path).raise_for_status()

    paths = {
        "list jobs": "/v1/jobs",
        "list models": "/v1/models",
        "get the last queued job": f"/v1/jobs/{last}",
        "read a job's metrics": f"/v1/jobs/{done}/metrics",
        "scrape /metrics": "/metrics",
    }
    return {name: partial(get, path) for name, path in paths.items()} | {
        "claim": lambda: claims.append(lab.claim(worker)),
        "release": lambda: lab.as_worker(claims.pop(), jobs.release),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embedded", action="store_true", help="on SQLite, not PostgreSQL")
    embedded = parser.parse_args().embedded
    with ExitStack() as stack:
        servers = [prepare(stack, embedded, size) for size in SIZES]
        seconds = {name: ([], []) for name in servers[0]}
        for _ in range(TURNS):
            for name, both in seconds.items():
                for actions, taken in zip(servers, both, strict=True):
                    started = time.perf_counter()
                    actions[name]()
                    taken.append(time.perf_counter() - started)
    for name, both in seconds.items():
        small, large = (1000 * statistics.median(taken) for taken in both)
        print(f"{name:24} {small:6.1f} ms {large:6.1f} ms   × {large / small:.2f}")


if __name__ == "__main__":
    main()
