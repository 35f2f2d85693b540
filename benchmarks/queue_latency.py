"""How promptly and how fairly the queue acts, through HTTP, with one CPU worker.

python -m benchmarks.queue_latency [--embedded] [--min-run 3] [--busy-seconds 120]
"""

import argparse
import signal
import statistics
import time
from collections import Counter
from datetime import datetime

from benchmarks.queue_rig import deployment
from tests.deployments import TRAINER, bars
from tests.servers import wait_for

TINY = {"hidden": [8], "epochs": 1}
ENDLESS = {"hidden": [200], "epochs": 100_000, "batch_size": 1, "learning_rate": 0.001}


def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def show(what, seconds):
    print(
        f"{what}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s of {len(seconds)}", flush=True
    )


def new_user(server, name):
    user = server.api.new_user(name)
    dataset = user.upload(*bars())
    user.start = lambda **options: user.submit("pretrain", dataset=dataset, **options)
    return user


def cancel_all(user):
    for job in user.everything("/jobs"):
        user.post(f"/v1/jobs/{job['id']}/cancel")
    wait_for(lambda: not user.ok("GET", "/me")["usage"]["running"])


def tiny_jobs(server):
    user = new_user(server, "tiny")
    seconds = []
    for _ in range(10):
        time.sleep(0.7)
        seconds.append(timed(lambda: user.reaches(user.start(**TINY), "succeeded")))
    show("A tiny job on an idle worker, from submission to success", seconds)
    took = timed(lambda: user.reaches([user.start(**TINY) for _ in range(50)][-1], "succeeded"))
    print(f"50 tiny jobs back to back: {took / 50:.2f} s each")


def overhead(server):
    def cpu_seconds():
        others = set(server.processes()) - set(server.processes(TRAINER))
        return sum(sum(process.cpu_times()[:2]) for process in others)

    user = new_user(server, "overhead")
    user.reaches(user.start(**ENDLESS), "running")
    before = cpu_seconds()
    time.sleep(10)
    print(f"While a job runs, the API and the worker take {(cpu_seconds() - before) / 10:.1%} of one core")
    cancel_all(user)


def controls(server, units, turns):
    user, seconds = new_user(server, f"controls-{units}"), {"pause": [], "resume": [], "cancel": []}

    def control(job, action, status):
        user.ok("POST", f"/jobs/{job['id']}/{action}")
        user.reaches(job, status)

    for turn in range(turns):
        user.reaches(job := user.start(**ENDLESS | {"hidden": [units, units]}), "running")
        for action, status in [("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")]:
            time.sleep(1 + turn / turns / 2)  # at every phase of the heartbeat
            seconds[action].append(timed(control, job, action, status))
    for action, taken in seconds.items():
        show(f"To {action} a job of {units**2:,} weights", taken)


def newcomers(server, min_run):
    busy = new_user(server, "busy")
    jobs = [busy.start(**ENDLESS) for _ in range(100)]
    for age in (0, min_run):
        seconds = []
        for turn in range(4):
            user = new_user(server, f"newcomer-{age}-{turn}")
            busy.reaches(jobs[0], "running")
            time.sleep(age and age + turn / 4)
            job = user.reaches(user.start(**TINY), "succeeded")
            waited = datetime.fromisoformat(job["started_at"]) - datetime.fromisoformat(job["created_at"])
            seconds.append(waited.total_seconds())
        show(f"Behind 100 jobs, one of which has run {age:g} s of its minimum {min_run:g}, a newcomer waits", seconds)
    cancel_all(busy)


def fairness(server, seconds):
    """Timed from outside, by sampling the worker's listing: the server's own accounts are what is being checked."""
    long, short = new_user(server, "long"), new_user(server, "short")
    path = f"/workers/{server.api.everything('/workers')[0]['id']}"
    server.api.ok("POST", f"{path}/drain")  # or the first user would be ahead before the clock starts
    long.start(**ENDLESS)
    for _ in range(int(seconds * 2)):
        short.start(**ENDLESS | {"epochs": 100})
    server.api.ok("POST", f"{path}/resume")
    seen, deadline = Counter(), time.monotonic() + seconds
    while time.monotonic() < deadline:
        seen.update(job["user"] for worker in server.api.everything("/workers") for job in worker["jobs"])
        time.sleep(0.05)
    assert short.ok("GET", "/me")["usage"]["queued"], "one user ran out of work"
    print(f"One endless job against many short ones, for {seconds:g} s:", end=" ")
    print(", ".join(f"{name} {count / seen.total():.1%}" for name, count in seen.items()))
    cancel_all(long), cancel_all(short)


def frozen_broker(server):
    user = new_user(server, "unlucky")
    server.redis.process.send_signal(signal.SIGSTOP)
    show("Submitting while Redis is frozen", [timed(lambda: user.start(**TINY)) for _ in range(100)])
    user.reaches(user.everything("/jobs")[0], "succeeded")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embedded", action="store_true", help="on SQLite, not PostgreSQL and Redis")
    parser.add_argument("--min-run", type=float, default=3)
    parser.add_argument("--busy-seconds", type=float, default=120)
    options = parser.parse_args()
    with deployment(options.embedded, HYPNIC_MIN_RUN_SECONDS=str(options.min_run)) as server, server:
        wait_for(lambda: server.api.everything("/workers"))
        tiny_jobs(server)
        overhead(server)
        controls(server, 2000, turns=6)
        controls(server, 7000, turns=2)
        newcomers(server, options.min_run)
        fairness(server, options.busy_seconds)
        if not options.embedded:
            frozen_broker(server)


if __name__ == "__main__":
    main()
