"""Hypnic's calls a second beside the baseline's and LitServe's, and the time that each takes to draw good digits.

python -m benchmarks.serving MODEL DATA_FOLDER [--seconds 2] [--only sample|reconstruct|quality]

MODEL is the file of a labelled DBN of MNIST. Hypnic runs as `hypnic api` with its defaults: keys, logs and metrics on.
"""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks import inputs
from benchmarks.serving.servers import NPY, Server, hypnic, peer
from hypnic.model import Model
from tests.deployments import npy

ROWS, CLIENTS = (1, 16, 256), (1, 32)
SAMPLES_A_LABEL, JUDGE_EPOCHS = 25, 6
NOISE_STEPS = (20, 100, 1000, 3000)


class Servers(NamedTuple):
    ours: Server
    baselines: list[Server]
    lit: Server


def sample_bodies(count: int, steps: int) -> list[bytes]:
    return [json.dumps({"count": count, "label": label, "steps": steps}).encode() for label in range(10)]


def print_line(*cells: object) -> None:
    print("|", *(f"{cell:,.1f} |" if isinstance(cell, float) else f"{cell} |" for cell in cells), flush=True)


def print_heading(*names: str) -> None:
    print()
    print_line(*names)
    print("|---" * len(names) + "|")


def throughput(call: str, servers: Servers, pixels: np.ndarray, steps: int, seconds: float) -> None:
    names = ["Clients", "Baseline, calls/s", "Hypnic", "× baseline", "LitServe", "× LitServe"]
    print_heading(f"Rows to `{call}`", *names, *["Hypnic in npy", "× baseline"] * (call == "reconstruct"))
    for count in ROWS:
        parts = np.split(pixels[: 10 * count], 10)
        bodies = [json.dumps({"rows": part.tolist()}).encode() for part in parts]
        bodies = sample_bodies(count, steps) if call == "sample" else bodies
        for clients in CLIENTS:
            baseline = max(server.rate(call, bodies, clients, seconds) for server in servers.baselines)
            ours = servers.ours.rate(call, bodies, clients, seconds)
            lit = clients > 1 and servers.lit.rate(call, bodies, clients, seconds)
            cells = [count, clients, baseline, ours, ours / baseline, *((lit, ours / lit) if lit else ("", ""))]
            if call == "reconstruct":
                binary = servers.ours.rate(call, list(map(npy, parts)), clients, seconds, NPY)
                cells += binary, binary / baseline
            print_line(*cells)


def quality(servers: Servers, pixels: np.ndarray, labels: np.ndarray, steps: int) -> None:
    judge, scaled = MLPClassifier([256], random_state=0), pixels / np.float32(255)
    for _ in range(JUDGE_EPOCHS):
        judge.partial_fit(scaled, labels, classes=range(10))
    print_heading(f"{10 * SAMPLES_A_LABEL} samples from", "Steps", "Read as the label asked for, %", "Milliseconds")
    for name, server, ladder in ("Hypnic", servers.ours, [steps]), ("The baseline", servers.baselines[0], NOISE_STEPS):
        server.post("sample", sample_bodies(SAMPLES_A_LABEL, 1)[0])
        for length in ladder:
            replies = [server.post("sample", body) for body in sample_bodies(SAMPLES_A_LABEL, length)]
            read = np.array([judge.predict(np.array(reply.json()["rows"]) / 255) for reply in replies])
            seconds = sum(reply.elapsed.total_seconds() for reply in replies)
            print_line(name, length, 100 * (read == np.arange(10)[:, None]).mean(), 1000 * seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=2, help="of load on each server in each cell")
    parser.add_argument("--only", choices=["sample", "reconstruct", "quality"])
    options = parser.parse_args()
    digits, steps = inputs.mnist(options.data, "train"), Model.load(options.model).prepare_sample(1).steps
    with ExitStack() as stack:
        ours, _ = stack.enter_context(hypnic(options.model))
        lit = stack.enter_context(peer("lit", options.model, polls=True))
        plain = [stack.enter_context(peer("baseline", options.model, mode)) for mode in ("loop", "threads")]
        servers = Servers(ours, plain, lit)
        print(f"Samples take {steps} Gibbs steps. The baseline is the faster of its two ways of running.")
        for call in ("sample", "reconstruct"):
            if options.only in (None, call):
                throughput(call, servers, digits.values, steps, options.seconds)
        if options.only in (None, "quality"):
            quality(servers, digits.values, digits.labels, steps)


if __name__ == "__main__":
    main()
