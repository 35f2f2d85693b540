"""The default pipeline on MNIST, from the upload to samples, with the time of each part.

python -m benchmarks.pipeline DATA_FOLDER [--avx2] [--busy] [--epochs N] [--picture samples.png]
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.conditions import parser_for, server_under
from hypnic.cli.demo.picture import draw


@contextmanager
def timed(title: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{title}: {time.perf_counter() - started:.1f} s", flush=True)


def mnist_files(folder: Path, part: str) -> list[Path]:
    return [folder / "mnist" / f"{part}-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1")]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, help="in place of the default, for a short run")
    parser.add_argument("--picture", type=Path, help="where to draw the samples")
    options = parser.parse_args()

    with server_under(options) as client:
        with timed("From the upload to the samples"):
            with timed("Upload"):
                dataset = client.datasets.upload(*mnist_files(options.folder, "train"))
            jobs = client.jobs.pipeline(dataset.id, epochs=options.epochs, seed=0)
            for job in jobs:
                with timed(f"{job.kind}, hidden {job.hidden}"):
                    job.wait(progress=False)
            model = client.model(jobs[-1].model)
            with timed("14 samples of each digit"):
                samples = np.array([model.sample(14, label=digit, seed=digit) for digit in range(10)])

        test = client.datasets.upload(*mnist_files(options.folder, "t10k"))
        result = client.jobs.evaluate(dataset=test.id, model=jobs[-1].model, seed=0).wait(progress=False).result
        print(f"Test error {result.error_rate:.2%}; {result.samples}")
        if options.picture:
            draw({"Samples, one line for each label": samples}, options.picture)


if __name__ == "__main__":
    main()
