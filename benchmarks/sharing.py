"""Sharing the cores: a job beside a busy process, and calls on a model beside a job.

python -m benchmarks.sharing DATA_FOLDER [--rounds 3] [--epochs 20] [--seconds 5] [--avx2]
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.conditions import busy_process, parser_for, server_under
from benchmarks.rounds import race
from hypnic.client.jobs import Job

JOB = {"hidden": [640], "batch_size": 120, "gibbs_steps": 1}


def time_jobs(submit: Callable[[], Job], rounds: int) -> None:
    def alone() -> None:
        submit().wait(progress=False)

    def beside() -> None:
        with busy_process():
            alone()

    times = race({"alone": alone, "beside": beside}, rounds, pause=0.3)
    seconds = statistics.median(each["alone"] for each in times)
    ratios = [each["beside"] / each["alone"] for each in times]
    print(
        f"A job takes {seconds:.2f} s alone, and {statistics.median(ratios):.2f} times as long "
        f"({min(ratios):.2f} to {max(ratios):.2f}) beside a busy process"
    )


def time_calls(title: str, calls: dict[str, Callable[[], object]], seconds: float) -> None:
    print(title)
    times = []
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        times += race(calls, 1, pause=0.005)
    for name in calls:
        median, worst = np.quantile([1000 * each[name] for each in times], [0.5, 1])
        print(f"  {name:20} median {median:6.1f} ms, worst {worst:6.1f} ms, of {len(times)}", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=5, help="of calls, alone and then beside a job")
    options = parser.parse_args()
    rows = inputs.binarised_mnist(options.folder, "train")

    with server_under(options) as client:
        submit = partial(client.jobs.pretrain, dataset=client.datasets.upload(rows).id, **JOB)
        model = client.model(submit(epochs=1).wait(progress=False).model)
        time_jobs(partial(submit, epochs=options.epochs), options.rounds)

        calls = {
            "reconstruct 1": partial(model.reconstruct, rows[:1]),
            "reconstruct 1,000": partial(model.reconstruct, rows[:1000]),
            "sample 64": partial(model.sample, 64, steps=100),
        }
        race(calls, 3)  # to load the model and record its steps
        time_calls("Calls alone", calls, options.seconds)
        job = submit(epochs=1000)
        time_calls("Calls beside a job", calls, options.seconds)
        job.cancel()


if __name__ == "__main__":
    main()
