"""Whole jobs on the CPU, from submission over HTTP to success, against other trainers of the same rows.

python -m benchmarks.training DATA_FOLDER [--only TEXT] [--rounds 3] [--epochs N] [--peers NAME ...] [--avx2] [--busy]
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmarks import inputs, peers, plain_torch
from benchmarks.conditions import parser_for, server_under
from benchmarks.rounds import Contestants, race, report
from hypnic import Client
from hypnic.data.split import default_fraction, held_out

Peer = Callable[[Tensor, int, int, int], None]

LIBRARIES = {"scikit-learn": peers.scikit_learn, "learnergy": peers.learnergy, "rbms": peers.rbms}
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
    peers: Mapping[str, Peer] | None = None  # in place of the libraries


def pretraining_work(folder: Path) -> Iterator[Work]:
    binary = partial(inputs.binarised_mnist, folder, "train")
    made = partial(partial, inputs.patterns)
    yield Work("MNIST, PCD-1, 784 x 500, batch 100", binary, [500], 100, 20)
    yield Work("MNIST, PCD-1, 784 x 640, batch 120", binary, [640], 120, 20)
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


def pretraining(client: Client, work: Work, libraries: Mapping[str, Peer]) -> tuple[Contestants, Contestants]:
    """Return Hypnic's jobs, and its peers' runs of the same work."""
    values = work.values()
    rows = _training_rows(values)
    # A peer gets each upper layer's inputs for nothing. Its time does not depend on their values.
    below = [rows, *(torch.rand(len(rows), size) for size, _ in pairwise(work.hidden))]

    def greedily(peer: Peer) -> None:
        for data, hidden in zip(below, work.hidden, strict=True):
            peer(data, hidden, work.batch, work.epochs)

    request = {"dataset": client.datasets.upload(values).id, "hidden": work.hidden, "gibbs_steps": 1} | work.options
    ours = _jobs(client, "pretrain", batch_size=work.batch, epochs=work.epochs, **request)
    return ours, {name: partial(greedily, peer) for name, peer in (work.peers or libraries).items()}


def up_down(client: Client, folder: Path) -> tuple[Contestants, Contestants]:
    table = inputs.mnist(folder, "train")
    hidden = [500, 500, 2000]
    epochs = 2
    steps = 3
    dataset = client.datasets.upload(table.values, table.labels).id
    rows = _training_rows(table.values)
    model = client.jobs.pretrain(dataset=dataset, hidden=hidden, epochs=1).wait(progress=False).model
    ours = _jobs(client, "wake-sleep", dataset=dataset, model=model, epochs=epochs, gibbs_steps=steps)
    labels = torch.arange(len(rows)) % 10
    return ours, {"plain torch": partial(plain_torch.train_up_down, rows, labels, hidden, 100, epochs, steps)}


def _jobs(client: Client, kind: str, **request: Any) -> Contestants:
    def run(precision: str) -> None:
        client.jobs.submit(kind, precision=precision, device="cpu", **RATES, **request).wait(progress=False)

    return {f"Hypnic, {precision}": partial(run, precision) for precision in ("auto", "float32")}


def _training_rows(values: NDArray) -> Tensor:
    """Return as many rows as a job trains on. It spends the rest on validation, which the peers are spared."""
    return torch.from_numpy(values[~held_out(len(values), None, default_fraction(len(values)))]) / values.max()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="the work whose title has this text")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, help="of pretraining, in place of each work's own, for a short run")
    parser.add_argument("--peers", nargs="+", choices=LIBRARIES, default=["scikit-learn"])
    options = parser.parse_args()
    libraries = {name: LIBRARIES[name] for name in options.peers}
    for peer in libraries.values():
        peer(torch.eye(8), 4, 4, 1)  # so that no race pays for an import

    with server_under(options) as client:
        works = [replace(work, epochs=options.epochs or work.epochs) for work in pretraining_work(options.folder)]
        races = {work.title: partial(pretraining, client, work, libraries) for work in works}
        races["MNIST, up-down"] = partial(up_down, client, options.folder)
        start_up = Work("Start-up", partial(inputs.patterns, 50, 8, 0.5), [4], 10, 1)
        race(pretraining(client, start_up, {})[0], 1)
        for title, prepare in races.items():
            if options.only in title:
                ours, others = prepare()
                report(title, race({**ours, **others}, options.rounds, pause=0.3), list(ours))


if __name__ == "__main__":
    main()
