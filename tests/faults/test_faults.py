"""Three users' pipelines run through one fault after another, and must end as they would have with none.

`--long` runs 200 jobs through 54 faults, and `--fault-seed` changes the faults' order, victims and timing.
"""

import itertools
import random
import time
from collections import Counter
from contextlib import suppress

import httpx2
import pytest

from tests.deployments import Api, bars, embedded, production
from tests.faults.faults import LEASE_SECONDS, EmbeddedFaults, ProductionFaults
from tests.servers import free_port, wait_for

SETTINGS = {
    "HYPNIC_LEASE_SECONDS": str(LEASE_SECONDS),
    "HYPNIC_CHECKPOINT_SECONDS": "0.1",
    "HYPNIC_MIN_RUN_SECONDS": "0.5",
    "OMP_NUM_THREADS": "1",
}
OPTIONS = {"epochs": 6, "batch_size": 1, "learning_rate": 0.005}


class Tenant:
    """A user whose client does as a careful one would: it tries again, at any API, with an idempotency key."""

    def __init__(self, server, name, ports):
        self.api = server.api.new_user(name)
        self._apis = itertools.cycle([Api(f"http://127.0.0.1:{port}", self.api.key) for port in ports])
        self.dataset, self.jobs = self.api.upload(*bars(2000)), []

    def submit_pipeline(self, seed):
        """Returns the seconds that the slower of the two submissions took."""
        request = OPTIONS | {"dataset": self.dataset, "seed": seed, "sampler": ["cd", "pcd"][seed % 2]}
        seconds = self._submit("pretrain", request | {"hidden": [30, 20 + seed]})
        return max(seconds, self._submit("wake-sleep", request | {"model": self.jobs[-1]["model"]}))

    def has_work(self):
        usage = self.api.ok("GET", "/me")["usage"]
        return usage["queued"] + usage["running"] > 0

    def _submit(self, kind, request):
        def accepted():
            with suppress(httpx2.TransportError):
                headers = {"Idempotency-Key": str(len(self.jobs))}
                response = next(self._apis).post(f"/v1/jobs/{kind}", json=request, headers=headers)
                assert response.status_code in (202, 503), response.text
                return response.is_success and response.json()

        started = time.monotonic()
        self.jobs.append(wait_for(accepted))
        return time.monotonic() - started


@pytest.fixture(params=["production", "embedded"])
def faults(request, tmp_path):
    chance = random.Random(request.config.getoption("fault_seed"))
    if request.param == "embedded":
        with embedded(tmp_path, HYPNIC_SLOTS="2", **SETTINGS) as server:
            yield EmbeddedFaults(server, chance)
    else:
        postgres, redis = request.getfixturevalue("postgres"), request.getfixturevalue("redis")
        server = production(tmp_path, postgres, redis, **SETTINGS)
        server.commands[1:] = [["api", "--port", str(free_port())], *[["worker", "--device", "cpu"]] * 3]
        with server:
            yield ProductionFaults(server, chance, postgres, redis)


def test_every_job_ends_once_with_the_weights_and_metrics_of_an_undisturbed_run(request, faults):
    server, chance, long = faults.server, faults.random, request.config.getoption("long")
    seeds, pipelines, rounds = (range(10), 100, 6) if long else (range(2), 9, 1)
    ports = server.ports.values()

    calm = Tenant(server, "calm", ports)
    for seed in seeds:
        calm.submit_pipeline(seed)
    expected = {(job["kind"], job["options"]["seed"]): calm.api.outcome(job) for job in calm.jobs}
    assert len({weights for weights, _ in expected.values()}) == len(calm.jobs)
    assert [calm.api.job(job)["attempt"] for job in calm.jobs] == [1] * len(calm.jobs)

    tenants = [Tenant(server, f"user-{number}", ports) for number in range(3)]
    turns, slowest = itertools.cycle(tenants), Counter()

    def submit():
        return next(turns).submit_pipeline(chance.choice(seeds))

    def submitted():
        return [(tenant, job) for tenant in tenants for job in tenant.jobs]

    schedule = faults.all() * rounds
    chance.shuffle(schedule)
    faults.need_work = lambda: any(tenant.has_work() for tenant in tenants) or submit()
    for number, fault in enumerate(schedule, 1):
        with fault():
            slowest[fault.__name__] = max(slowest[fault.__name__], submit())
        while len(submitted()) < 2 * pipelines * number / len(schedule):
            submit()

    for tenant, job in submitted():
        assert tenant.api.outcome(job) == expected[job["kind"], job["options"]["seed"]]
    for tenant in tenants:
        assert [job["id"] for job in tenant.api.everything("/jobs")] == [job["id"] for job in reversed(tenant.jobs)]
        assert len(tenant.api.everything("/models")) == len(tenant.jobs)
    without_redis = max(slowest["fault_restart_redis_empty"], slowest["fault_freeze_redis"])
    assert without_redis < 3
    reasons = Counter(reason for tenant, job in submitted() for reason in tenant.api.reasons(job))
    assert reasons.total() >= rounds * 2, "the faults missed the jobs"
    attempts = sum(tenant.api.job(job)["attempt"] for tenant, job in submitted())
    print(f"{len(submitted())} jobs took {attempts} attempts through {len(schedule)} faults: {dict(reasons)}")
    print(f"The slowest submission without Redis took {without_redis:.2f} s.")
