"""How Hypnic answers everyone else while one user floods it.

python -m benchmarks.serving.overload MODEL [--seconds 5]
"""

import argparse
import json
import multiprocessing
import socket
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path

import numpy as np

from benchmarks.serving import load
from benchmarks.serving.servers import JSON, NPY, hypnic
from tests.deployments import bars, npy

CLIENTS = 64


def flood(port: int, request: bytes, seconds: float) -> Counter[int]:
    """The replies that began in time, by status. Its clients heed Retry-After, and hang up when the time is over."""
    ends, statuses = time.monotonic() + seconds, Counter()

    def client(_: int) -> None:
        while (left := ends - time.monotonic()) > 0:
            with socket.create_connection(("127.0.0.1", port), timeout=left) as connection:
                try:
                    connection.sendall(request)
                    reply = HTTPResponse(connection)
                    reply.begin()
                    statuses[reply.status] += 1
                    while reply.read(2**20):
                        pass
                except TimeoutError:
                    return
            time.sleep(int(reply.getheader("Retry-After", 0)))

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    return statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, help="the file of a model of MNIST")
    parser.add_argument("--seconds", type=float, default=8, help="of each flood")
    options = parser.parse_args()
    pixels = np.random.default_rng(0).integers(256, size=(10_000, 784), dtype=np.uint8)
    floods = {
        "`sample` of 1 row": ("sample", b'{"count": 1}', JSON),
        "`sample` at the limit": ("sample", b'{"count": 10000, "steps": 200}', JSON),
        "`reconstruct` of 16 rows in JSON": ("reconstruct", json.dumps({"rows": pixels[:16].tolist()}).encode(), JSON),
        "The same of 10,000 rows": ("reconstruct", json.dumps({"rows": pixels.tolist()}).encode(), JSON),
        "The same in npy": ("reconstruct", npy(pixels), NPY),
    }
    spawning = multiprocessing.get_context("spawn")
    with hypnic(options.model) as (server, deployment), ProcessPoolExecutor(1, spawning) as elsewhere:
        deployment.api.patch(server.prefix, json={"shared": True}).raise_for_status()
        other = deployment.api.new_user("other")
        job = other.submit("pretrain", dataset=other.upload(*bars()), hidden=[2])
        probes = {
            "/healthz": lambda: other.get("/healthz"),
            "Get a job": lambda: other.get(f"/v1/jobs/{job['id']}"),
            "Another user's sample": lambda: other.post(f"{server.prefix}/sample", json={"count": 1}),
        }
        for ask in probes.values():
            ask()
        print(f"| {CLIENTS} clients ask for | Answered, refused | Memory, MiB |", *(f"{name}, ms |" for name in probes))
        print("|---" * 6 + "|")
        for name, (call, body, form) in floods.items():
            headers = server.headers | {"Content-Type": form, "Accept": form}
            request = load.post(f"{server.prefix}/{call}", body, headers)
            flooding, memory = elsewhere.submit(flood, server.port, request, options.seconds), 0
            waits = {probe: [] for probe in probes}
            while not flooding.done():
                for probe, ask in probes.items():
                    waits[probe].append(1000 * ask().raise_for_status().elapsed.total_seconds())
                memory = max(memory, sum(process.memory_info().rss for process in deployment.processes()))
                time.sleep(0.02)
            statuses = flooding.result()
            times = (f"{np.median(each):.0f}, {max(each):.0f} |" for each in waits.values())
            print(f"| {name} | {statuses[200]:,}, {statuses[429] + statuses[503]:,} | {memory / 2**20:,.0f} |", *times)
            assert statuses.keys() <= {200, 429, 503}, statuses


if __name__ == "__main__":
    main()
