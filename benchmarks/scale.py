"""How a job's time and memory follow its size: MNIST, and MNIST ten times over.

python -m benchmarks.scale DATA_FOLDER
"""

import statistics
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks import inputs
from benchmarks.conditions import parser_for, server_under
from hypnic import Client
from hypnic.schemas.jobs import Metric

MIB = 2**20


def peak_bytes() -> int:
    """The most that the training process has had resident, mapped data included."""
    (trainer,) = (
        each for each in psutil.Process().children(recursive=True) if "hypnic.worker.trainer" in each.cmdline()
    )
    status = dict(line.split(":") for line in Path(f"/proc/{trainer.pid}/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0])


def train(client: Client, dataset: str, **options: object) -> list[Metric]:
    return list(client.jobs.pretrain(dataset=dataset, gibbs_steps=1, **options).wait(progress=False).metrics())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    rows = inputs.binarised_mnist(options.folder, "train")

    with server_under(options) as client:
        train(client, client.datasets.upload(inputs.patterns(100, 16, 0.3)).id, hidden=[8], epochs=5)
        print(f"A tiny job: peak memory {peak_bytes() / MIB:.0f} MiB")
        for copies in (1, 10):
            dataset, started = client.datasets.upload(np.tile(rows, (copies, 1))).id, time.perf_counter()
            metrics = train(client, dataset, hidden=[500], epochs=5, validation=0)
            took, speed = time.perf_counter() - started, statistics.median(each.rows_per_second for each in metrics)
            print(
                f"{copies * len(rows):,} rows, {copies * rows.nbytes / MIB:.0f} MiB: the job {took:.1f} s, "
                f"an epoch {copies * len(rows) / speed:.2f} s, peak memory {peak_bytes() / MIB:.0f} MiB"
            )


if __name__ == "__main__":
    main()
