"""Full MNIST through HTTP with default options: pretrain 784-500-500-2000, fine-tune, and test both models.

python -m benchmarks.mnist FOLDER_OF_IDX_FILES [--picture samples.png]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from hypnic.cli.demo.picture import draw
from hypnic.cli.throwaway import throwaway_server
from hypnic.data.files.read import read_table
from hypnic.data.table import Table

SAMPLES = 100  # of each digit
SHOWN = 14


def files(folder: Path, part: str) -> tuple[Path, Path]:
    return folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz"


def read(images: Path, labels: Path) -> Table:
    with images.open("rb") as file, labels.open("rb") as label_file:
        return read_table(file, labels=label_file, max_bytes=2**30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--picture", type=Path, help="where to draw samples of the final model")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    train, test = read(*files(options.folder, "train")), read(*files(options.folder, "t10k"))
    judge = KNeighborsClassifier(5).fit(train.values.astype(np.float32), train.labels)

    with throwaway_server() as client:
        dataset = client.upload(*(path.read_bytes() for path in files(options.folder, "train")))
        request = {"hidden": [500, 500, 2000]}
        for kind in ("pretrain", "wake-sleep"):
            started = time.perf_counter()
            job = client.wait(client.submit(kind, dataset=dataset, seed=options.seed, **request))
            took = time.perf_counter() - started
            request, path = {"model": job.model}, f"/models/{job.model}"

            labels = client.post(f"{path}/classify", rows=test.values.tolist())["labels"]
            samples = [client.post(f"{path}/sample", count=SAMPLES, label=d, seed=d)["rows"] for d in range(10)]
            as_asked = judge.predict(np.concatenate(samples, dtype=np.float32)) == np.repeat(range(10), SAMPLES)
            print(
                f"{kind}: {took:.0f} s on {job.environment.device}, "
                f"validation error {job.result.validation.label_error:.2%}, "
                f"test error {np.mean(labels != test.labels):.2%}, "
                f"{as_asked.mean():.1%} of samples read as the digit asked for",
                flush=True,
            )
    if options.picture:
        draw({"Samples, one line for each label": np.array(samples)[:, :SHOWN]}, options.picture)


if __name__ == "__main__":
    main()
