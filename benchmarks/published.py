"""Accuracy and sample quality: each file in papers/ is a list of request bodies, which this sends over HTTP.

python -m benchmarks.published DATA_FOLDER [NAME ...] [--picture samples.png]

In a body, a `dataset` or `validation` names one of the public sets. A job starts from the last model made before it, if
its `model` is "LAST". A step of the kind "import" uploads a file.
"""

import json
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.conditions import parser_for, server_under
from hypnic import Client
from hypnic.cli.demo.picture import draw
from hypnic.schemas.jobs import Evaluation

PAPERS = Path(__file__).parent / "papers"
FIGURES = {"log_likelihood", "method", "interval", "effective_samples", "bound", "error_rate", "samples"}


class Replay:
    def __init__(self, client: Client, folder: Path) -> None:
        self.client, self.folder, self.model, self.dataset = client, folder, None, cache(self._upload)

    def run(self, kind: str, body: dict[str, Any]) -> None:
        if kind == "import":
            self.model = self.client.models.upload(self.folder / body["file"]).id
            return
        for name in ("dataset", "validation"):
            if isinstance(body.get(name), str):
                body[name] = self.dataset(body[name])
        started = time.perf_counter()
        job = self.client.jobs.submit(kind, **body | ({"model": self.model} if "model" in body else {})).wait()
        self.model, result = job.model or self.model, job.result
        if isinstance(result, Evaluation):
            figures = result.model_dump(include=FIGURES, exclude_none=True)
        else:
            figures = result.model_dump(include={"epoch", "validation"}, exclude_none=True)
        print(f"  {kind}, {time.perf_counter() - started:.0f} s: {figures}", flush=True)

    def draw_digits(self, picture: Path) -> None:
        samples = np.array([self.client.model(self.model).sample(14, label=d, seed=d) for d in range(10)])
        draw({"Samples, one line for each label": samples}, picture)

    def _upload(self, name: str) -> str:
        source, part = name.split("/")
        if source in ("mnist", "fashion-mnist"):
            files = (self.folder / source / f"{part}-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1"))
            return self.client.datasets.upload(*files).id
        if source == "binarized-mnist":
            return self.client.datasets.upload(inputs.binarised_mnist(self.folder, part)).id
        return self.client.datasets.upload(inputs.density_set(self.folder, source, part)).id


def main() -> None:
    names = sorted(path.stem for path in PAPERS.glob("*.json"))
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=names, help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--picture", type=Path, help="where to draw each digit from the last model, which needs labels")
    options = parser.parse_args()

    with server_under(options) as client:
        replay = Replay(client, options.folder)
        for name in options.names:
            print(name)
            for step in json.loads((PAPERS / f"{name}.json").read_text()):
                replay.run(*step.popitem())
        if options.picture:
            replay.draw_digits(options.picture)


if __name__ == "__main__":
    main()
