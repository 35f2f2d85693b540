"""Epochs on a GPU against eager torch on the same card. It needs only the engine's packages.

python -m benchmarks.cuda [--device cuda:0]
"""

import argparse
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmarks import plain_torch
from benchmarks.rounds import race, report
from hypnic.engine.backend import Precision, kernels_for
from hypnic.engine.families.architecture import Architecture
from hypnic.engine.families.dbn import DBN
from hypnic.engine.rows import RowSet
from hypnic.engine.training.recipe import Recipe, Schedule
from hypnic.engine.training.run import Training
from hypnic.engine.training.stages.dbn import pretraining, up_down

ROWS, COLUMNS = 60_000, 784  # random ones: on a GPU the time does not depend on the values

# hidden, batch, Gibbs steps, persistent
WORK = {
    "PCD-1, 784 x 500": ([500], 100, 1, True),
    "CD-10, 784 x 500": ([500], 100, 10, False),
    "PCD-1, 784 x 4000, batch 2000": ([4000], 2000, 1, True),
    "Up-down, 784-500-500-2000, 3 steps": ([500, 500, 2000], 100, 3, False),
}


def hypnic(
    data: Tensor, labels: Tensor, precision: Precision, hidden: list[int], batch: int, steps: int, persistent: bool
) -> Callable[[], None]:
    """With its training metrics."""
    schedules = (Schedule({1: value}) for value in (plain_torch.RATE, plain_torch.MOMENTUM, plain_torch.DECAY, steps))
    recipe = Recipe(1000, batch, *schedules, persistent=persistent, centering=False, seed=0)
    stages, classes = (up_down, 10) if len(hidden) > 1 else (pretraining, 0)
    network = DBN.random(Architecture.binary(COLUMNS, hidden, classes), 0, data.device)
    training = Training(stages(network, kernels_for(data.device, precision)), recipe, RowSet.of(data, labels))

    def epoch() -> None:
        while training.step(1) is None:
            pass

    return epoch


def eager(data: Tensor, labels: Tensor, hidden: list[int], batch: int, steps: int, persistent: bool) -> None:
    if len(hidden) > 1:
        plain_torch.train_up_down(data, labels, hidden, batch, 1, steps)
    else:
        plain_torch.train_rbm(data, hidden[0], batch, 1, steps, persistent=persistent)
    torch.cuda.synchronize(data.device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", type=torch.device, default="cuda:0")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    data = (torch.rand(ROWS, COLUMNS, device=options.device) < 0.2).float()
    labels = torch.arange(ROWS, device=options.device) % 10

    print(f"{torch.cuda.get_device_name(options.device)}, torch {torch.__version__}; one epoch of {ROWS:,} rows")
    for title, work in WORK.items():
        ours = {
            kernels_for(options.device, each).name: hypnic(data, labels, each, *work) for each in ("auto", "float32")
        }
        _warm_up, *rounds = race(ours | {"eager torch": partial(eager, data, labels, *work)}, 1 + options.rounds)
        report(title, rounds, list(ours))


if __name__ == "__main__":
    main()
