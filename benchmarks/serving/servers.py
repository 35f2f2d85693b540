"""Starting the servers that are measured, and calling them."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx2
import psutil

from benchmarks.serving import load
from tests.deployments import HYPNIC, Deployment
from tests.servers import free_port, listening, wait_for

JSON, NPY = "application/json", "application/x-npy"


class Server(NamedTuple):
    port: int
    prefix: str = ""
    headers: dict[str, str] = {}  # noqa: RUF012
    frozen: psutil.Process | None = None  # between its turns, since it polls while it is idle

    def post(self, call: str, body: bytes, form: str = JSON) -> httpx2.Response:
        url, headers = f"http://127.0.0.1:{self.port}{self.prefix}/{call}", {"Content-Type": form, "Accept": form}
        return httpx2.post(url, content=body, headers=self.headers | headers, timeout=600, trust_env=False)

    def rate(self, call: str, bodies: list[bytes], clients: int, seconds: float, form: str = JSON) -> float:
        headers = self.headers | {"Content-Type": form, "Accept": form}
        requests = [load.post(f"{self.prefix}/{call}", body, headers) for body in bodies]
        _signal(self.frozen, signal.SIGCONT)
        self.post(call, bodies[0], form).raise_for_status()  # also warms it up
        rate = load.requests_a_second(self.port, requests, clients, seconds)
        _signal(self.frozen, signal.SIGSTOP)
        return rate


def _signal(root: psutil.Process | None, number: int) -> None:
    for process in [root, *root.children(recursive=True)] if root else []:
        process.send_signal(number)


@contextmanager
def hypnic(model: Path) -> Iterator[tuple[Server, Deployment]]:
    with TemporaryDirectory() as folder:
        deployment = Deployment(Path(folder, "home"), [["api", "--port", "8000"]], {})
        subprocess.run([*HYPNIC, "migrate"], env=deployment.environment, check=True, stdout=subprocess.DEVNULL)
        with deployment:
            id = deployment.api.ok("POST", "/models", files={"file": model.read_bytes()})["id"]
            yield (
                Server(deployment.port, f"/v1/models/{id}", {"Authorization": f"Bearer {deployment.api.key}"}),
                deployment,
            )


@contextmanager
def peer(name: str, model: Path, *options: str, polls: bool = False) -> Iterator[Server]:
    port = free_port()
    command = [sys.executable, "-m", f"benchmarks.serving.{name}", model, str(port), *options]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    try:
        wait_for(lambda: listening(port))
        _signal(frozen := process if polls else None, signal.SIGSTOP)
        yield Server(port, frozen=frozen)
    finally:
        _signal(process, signal.SIGKILL)
