"""Whether rounded products cost quality: the same jobs, seed by seed, at each precision.

python -m benchmarks.quality DATA_FOLDER [--only TEXT] [--seeds 5] [--avx2]
"""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import inputs
from benchmarks.conditions import parser_for, server_under
from hypnic import Client

PRECISIONS = "auto", "float32"
AIS_STEPS = 3000

Trial = Callable[..., float]  # of a seed and a precision


def log_likelihood(client: Client, train: NDArray, test: NDArray, **request: Any) -> Trial:
    train_id, test_id = client.datasets.upload(train).id, client.datasets.upload(test).id

    def trial(**options: Any) -> float:
        job = client.jobs.pretrain(dataset=train_id, **request, **options)
        evaluation = client.jobs.evaluate(dataset=test_id, model=job.model, steps=AIS_STEPS, draws=0, seed=0)
        return evaluation.wait().result.log_likelihood

    return trial


def dbn_error(client: Client, folder: Path) -> Trial:
    train, test = (inputs.mnist(folder, part) for part in ("train", "t10k"))
    train_id, test_id = (client.datasets.upload(table.values, table.labels).id for table in (train, test))

    def trial(**options: Any) -> float:
        options |= {"dataset": train_id}
        job = client.jobs.pretrain(hidden=[500, 500, 2000], epochs=8, gibbs_steps=1, **options)
        job = client.jobs.wake_sleep(model=job.model, epochs=6, gibbs_steps=3, **options)
        return 100 * client.jobs.evaluate(dataset=test_id, model=job.model).wait().result.error_rate

    return trial


def with_copied_columns(rows: NDArray) -> NDArray:
    """With no decay, the weights that tie a column to its copies never stop growing."""
    return np.concatenate([rows, rows[:, :8], rows[:, :8]], 1)


def report(title: str, pairs: list[list[float]]) -> None:
    means, differences = np.mean(pairs, 0), [auto - exact for auto, exact in pairs]
    error = statistics.stdev(differences) / len(pairs) ** 0.5
    print(
        f"{title}: auto {means[0]:.2f}, float32 {means[1]:.2f}, difference {means[0] - means[1]:+.2f} ± {error:.2f}",
        flush=True,
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="the work whose title has this text")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    mnist = [inputs.binarised_mnist(options.folder, part) for part in ("train", "test")]
    sparse = [inputs.patterns(rows, 2000, 0.002, seed=rows) for rows in (20_000, 5000)]
    heavy = [with_copied_columns(inputs.density_set(options.folder, "dna", part)) for part in ("train", "test")]

    with server_under(options) as client:
        trials = {
            "RBM on MNIST, nats": partial(log_likelihood, client, *mnist, hidden=[500], epochs=6),
            "RBM on very sparse rows, nats": partial(log_likelihood, client, *sparse, hidden=[16], epochs=10),
            "RBM with heavy-tailed weights, nats": partial(
                log_likelihood, client, *heavy, hidden=[16], epochs=1000, weight_decay=0
            ),
            "DBN on MNIST, % error": partial(dbn_error, client, options.folder),
        }
        for title, prepare in trials.items():
            if options.only in title:
                trial = prepare()
                report(
                    title, [[trial(seed=seed, precision=each) for each in PRECISIONS] for seed in range(options.seeds)]
                )


if __name__ == "__main__":
    main()
