"""Whether rounded products cost quality: the same jobs, seed by seed, at each precision.

python -m benchmarks.quality DATA_FOLDER [--only TEXT] [--seeds 5]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import inputs
from hypnic.cli.throwaway import throwaway_server
from hypnic.client import Client

Trial = Callable[..., float]  # of a seed and a precision


def log_likelihood(client: Client, train: NDArray, test: NDArray, **request: Any) -> Trial:
    train_id, test_id = inputs.upload(client, train), inputs.upload(client, test)

    def trial(**options: Any) -> float:
        job = client.submit("pretrain", dataset=train_id, keep="last", **request, **options)
        return client.wait(client.submit("evaluate", dataset=test_id, model=job.model, seed=0)).result.log_likelihood

    return trial


def dbn_error(client: Client, folder: Path) -> Trial:
    train, test = inputs.mnist(folder, "train"), inputs.mnist(folder, "t10k")
    dataset = inputs.upload(client, train.values, train.labels)

    def trial(**options: Any) -> float:
        job = client.submit("pretrain", dataset=dataset, hidden=[500, 500, 2000], epochs=8, gibbs_steps=1, **options)
        job = client.wait(
            client.submit("wake-sleep", dataset=dataset, model=job.model, epochs=6, gibbs_steps=3, **options)
        )
        return 100 * np.mean(
            client.post(f"/models/{job.model}/classify", rows=test.values.tolist())["labels"] != test.labels
        )

    return trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="the work whose title has this text")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()

    with throwaway_server() as client:
        trials = {"DBN": partial(dbn_error, client, options.folder)}
        for title, prepare in trials.items():
            if options.only in title:
                trial = prepare()
                pairs = [
                    [trial(seed=seed, precision=each) for each in ("auto", "float32")] for seed in range(options.seeds)
                ]
                print(pairs)


if __name__ == "__main__":
    main()
