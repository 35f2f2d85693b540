"""Whole jobs on the CPU, from submission over HTTP to success, against other trainers of the same rows.

python -m benchmarks.training DATA_FOLDER [--only TEXT] [--rounds 3]
"""

import argparse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmarks import inputs, peers, plain_torch
from benchmarks.rounds import Contestants, race, report
from hypnic import Client
from hypnic.cli.throwaway import throwaway_server
from hypnic.data.split import default_fraction, held_out

Peer = Callable[[Tensor, int, int, int], None]

LIBRARIES = {"scikit-learn": peers.scikit_learn, "learnergy": peers.learnergy, "rbms": peers.rbms}
SCIKIT_LEARN = {"scikit-learn": peers.scikit_learn}
PLAIN_CD_10 = {"plain torch": partial(plain_torch.train_rbm, steps=10, persistent=False)}
RATES = {"learning_rate": plain_torch.RATE, "momentum": plain_torch.MOMENTUM}


@dataclass
class Work:
    title: str
    values: Callable[[], NDArray]
    hidden: list[int]
    batch: int
    epochs: int
    options: dict[str, Any] = field(default_factory=dict)
    peers: Mapping[str, Peer] = field(default_factory=LIBRARIES.copy)


def pretraining_work(folder: Path) -> Iterator[Work]:
    binary, made = partial(inputs.binarised_mnist, folder, "train"), partial(partial, inputs.patterns)
    yield Work("MNIST, PCD-1", binary, [500], 100, 20, {}, SCIKIT_LEARN)
    cd_10 = {"sampler": "cd", "gibbs_steps": 10, "centering": False}
    yield Work("MNIST, CD-10", binary, [500], 100, 4, cd_10, PLAIN_CD_10)
    yield Work("Shape: 16 x 16, batch 10", made(20_000, 16, 0.3), [16], 10, 30)
    yield Work("Shape: 16 x 4000, batch 100", made(10_000, 16, 0.3), [4000], 100, 5)
    yield Work("Shape: 20000 x 16, batch 100, sparse", made(5000, 20_000, 0.01), [16], 100, 6)
    yield Work("Shape: 20000 x 1000, batch 200", made(3000, 20_000, 0.1), [1000], 200, 2)
    yield Work("Shape: 784 x 500, batch 10", made(10_000, 784, 0.15), [500], 10, 5)
    yield Work("Shape: 784 x 4000, batch 2000", made(20_000, 784, 0.15), [4000], 2000, 2)
    yield Work("Shape: 1013 x 257, batch 37, dense grey", made(20_000, 1013, 0.7, grey=True), [257], 37, 6)
    yield Work(
        "Shape: 784-500-500-2000, batch 100", lambda: inputs.mnist(folder, "t10k").values, [500, 500, 2000], 100, 3
    )


def pretraining(client: Client, work: Work) -> tuple[Contestants, Contestants]:
    values = work.values()
    rows = _training_rows(values)
    # A peer gets each upper layer's inputs for nothing. Its time does not depend on their values.
    below = [rows, *(torch.rand(len(rows), size) for size, _ in pairwise(work.hidden))]

    def greedily(peer: Peer) -> None:
        for data, hidden in zip(below, work.hidden, strict=True):
            peer(data, hidden, work.batch, work.epochs)

    request = {"dataset": client.datasets.upload(values).id, "hidden": work.hidden, "gibbs_steps": 1} | work.options
    ours = _jobs(client, "pretrain", batch_size=work.batch, epochs=work.epochs, **request)
    return ours, {name: partial(greedily, peer) for name, peer in work.peers.items()}


def up_down(client: Client, folder: Path) -> tuple[Contestants, Contestants]:
    table, hidden, epochs, steps = inputs.mnist(folder, "train"), [500, 500, 2000], 2, 3
    dataset, rows = client.datasets.upload(table.values, table.labels).id, _training_rows(table.values)
    model = client.jobs.pretrain(dataset=dataset, hidden=hidden, epochs=1).wait(progress=False).model
    ours = _jobs(client, "wake-sleep", dataset=dataset, model=model, epochs=epochs, gibbs_steps=steps)
    labels = torch.arange(len(rows)) % 10
    return ours, {"plain torch": partial(plain_torch.train_up_down, rows, labels, hidden, 100, epochs, steps)}


def _jobs(client: Client, kind: str, **request: Any) -> Contestants:
    def run(precision: str) -> None:
        client.jobs.submit(kind, precision=precision, device="cpu", **RATES, **request).wait(progress=False)

    return {f"Hypnic, {precision}": partial(run, precision) for precision in ("auto", "float32")}


def _training_rows(values: NDArray) -> Tensor:
    """As many as a job trains on. It spends the rest on validation, which the peers are spared."""
    return torch.from_numpy(values[~held_out(len(values), None, default_fraction(len(values)))]) / values.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="the work whose title has this text")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with throwaway_server() as client:
        races = {work.title: partial(pretraining, client, work) for work in pretraining_work(options.folder)}
        races["MNIST, up-down"] = partial(up_down, client, options.folder)
        for job in pretraining(client, Work("Start-up", partial(inputs.patterns, 50, 8, 0.5), [4], 10, 1))[0].values():
            job()
        for title, prepare in races.items():
            if options.only in title:
                ours, others = prepare()
                report(title, race({**ours, **others}, options.rounds, pause=0.3), list(ours))


if __name__ == "__main__":
    main()
