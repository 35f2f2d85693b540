"""Hypnic as real processes: embedded, and as docker-compose.yml runs it."""

import io
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import numpy as np
import psutil
import yaml

from tests.servers import free_port, listening, wait_for

ROOT = Path(__file__).parent.parent
HYPNIC = [sys.executable, "-m", "hypnic"]
TRAINER = "hypnic.worker.trainer"
CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("HYPNIC_")}


def bars(rows=400, seed=0):
    """4 × 4 images from 0 to 255, each a bar that is labelled "across" or "down"."""
    random = np.random.default_rng(seed)
    images = np.zeros((rows, 4, 4), np.uint8)
    images[np.arange(rows), random.integers(4, size=rows)] = 255
    down = random.random(rows) < 0.5
    images[down] = images[down].transpose(0, 2, 1)
    return images, np.where(down, "down", "across")


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


class Api(httpx2.Client):
    def __init__(self, url, key):
        self.key = key
        super().__init__(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=False)

    def ok(self, method, path, body=None, **options):
        response = self.request(method, f"/v1{path}", json=body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, rows, labels=None):
        files = {"file": npy(rows)} | ({} if labels is None else {"labels": npy(labels)})
        return self.ok("POST", "/datasets", files=files)["id"]

    def submit(self, kind, **request):
        return self.ok("POST", f"/jobs/{kind}", request)

    def job(self, job):
        return self.ok("GET", f"/jobs/{job['id']}")

    def finished(self, job):
        return wait_for(lambda: (now := self.job(job))["finished_at"] and now)

    def train(self, kind, **request):
        job = self.finished(self.submit(kind, **request))
        assert job["status"] == "succeeded", job["error"]
        return job

    def everything(self, path, limit=1000):
        page = self.ok("GET", path, params={"limit": limit})
        items = page["data"]
        while page["has_more"]:
            page = self.ok("GET", path, params={"limit": limit, "after": items[-1]["id"]})
            items += page["data"]
        return items

    def events(self, job, **headers):
        with self.sse(f"/v1/jobs/{job['id']}/events", headers=headers) as stream:
            return [(int(event.id), event.event, event.json()) for event in stream if event.event != "progress"]

    def reaches(self, job, status):
        return wait_for(lambda: (now := self.job(job))["status"] == status and now)

    def outcome(self, job):
        """The weights and metrics of a job that must succeed, and do so once."""
        job = self.finished(job)
        assert job["status"] == "succeeded", job["error"]
        metrics, events = self.everything(f"/jobs/{job['id']}/metrics"), self.events(job)
        assert [data for _, name, data in events if name == "metric"] == metrics
        statuses = [data["status"] for _, name, data in events if name == "status"]
        assert [status for status in statuses if status not in ("queued", "running", "paused")] == ["succeeded"]
        weights = self.get(f"/v1/models/{job['model']}/weights").content
        return weights, [each | {"rows_per_second": 0} for each in metrics]

    def reasons(self, job):
        return [data["reason"] for _, name, data in self.events(job) if name == "status" and data["reason"]]

    def new_user(self, name, **request):
        api = Api(self.base_url, self.ok("POST", "/keys", {"user": name, **request})["key"])
        api.name = name
        return api


class Deployment:
    def __init__(self, home, commands, environment):
        self.home, self.commands, self.port = home, commands, free_port()
        self.environment = CLEAN_ENVIRONMENT | {"HYPNIC_HOME": str(home)} | environment
        self.roots, self.log = [], home.with_suffix(".log")

    def start(self):
        self.roots = []
        for command in self.commands:
            self.run(command)
        wait_for(lambda: listening(self.port))
        url = f"http://127.0.0.1:{self.port}"
        assert httpx2.get(f"{url}/readyz", timeout=120, trust_env=False).is_success
        self.api = Api(url, (self.home / "admin.key").read_text().strip())
        return self

    def run(self, command):
        # Compose's address and port are those inside a container.
        command = [{"0.0.0.0": "127.0.0.1", "8000": str(self.port)}.get(word, word) for word in command]
        with self.log.open("ab") as log:
            self.roots.append(
                psutil.Popen(
                    [*HYPNIC, *command],
                    env=self.environment,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                    start_new_session=True,
                )
            )

    def revive(self):
        """Start again whatever has died, as a service manager would."""
        for root in [root for root in self.roots if not alive(root)]:
            self.roots.remove(root)
            self.run(root.args[len(HYPNIC) :])

    @property
    def ports(self):
        return {root: int(root.args[root.args.index("--port") + 1]) for root in self.roots if "--port" in root.args}

    @property
    def database_url(self):
        url = self.environment.get("HYPNIC_DATABASE_URL", f"sqlite:///{self.home}/hypnic.db")
        return url.replace("@", f":{self.environment.get('PGPASSWORD')}@")

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def processes(self, *words):
        found = []
        for root in self.roots:
            with suppress(psutil.NoSuchProcess):
                found += [root, *root.children(recursive=True)]
        return [process for process in found if alive(process) and set(words) <= set(process.cmdline())]

    def kill(self):
        processes = self.processes()
        for stop_then_kill in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(stop_then_kill)
        wait_for(lambda: not any(map(alive, processes)) and not listening(self.port))

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        print(*(line for line in self.log.read_text().splitlines() if '"level": "info"' not in line), sep="\n")


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def embedded(home, **environment):
    return Deployment(home, [["up", "--port", "8000"]], environment)


def production(home, postgres, redis, **environment):
    """The commands and settings of docker-compose.yml, with its host names pointing at our servers."""
    passwords = {"POSTGRES_PASSWORD": postgres.password, "REDIS_PASSWORD": redis.password}
    text = re.sub(r"\$\{(\w+_PASSWORD).*?}", lambda use: passwords[use[1]], (ROOT / "docker-compose.yml").read_text())
    text = text.replace("@postgres:5432/hypnic", f"@127.0.0.1:{postgres.port}/{postgres.new_database()}")
    services = yaml.safe_load(text.replace("@redis:6379", f"@127.0.0.1:{redis.port}"))["services"]
    assert services["migrate"]["environment"] == services["api"]["environment"] == services["worker"]["environment"]
    commands = [services["api"]["command"], services["worker"]["command"]]
    deployment = Deployment(home, commands, services["api"]["environment"] | environment)
    subprocess.run([*HYPNIC, *services["migrate"]["command"]], env=deployment.environment, check=True)
    return deployment
