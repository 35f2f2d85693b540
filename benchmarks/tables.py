"""Synthetic tables with no options: the seconds to train, and how the samples score beside real rows.

python -m benchmarks.tables FOLDER [NAME ...] [--save FOLDER] [--argn PYTHON]

The folder has NAME-train.csv.gz and NAME-test.csv.gz, whose last column is the target. The time runs from the start of
the upload to the end of training. As many samples are drawn as there are training rows, and they get the measures of
docs/evaluation.md, on every column and with trees that learn from up to 2²¹ cells.
"""

import os
import subprocess
import time
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.conditions import parser_for, server_under
from hypnic import Client
from hypnic.measures.comparison import Column, Comparison
from hypnic.measures.table import TableMeasures
from hypnic.schemas.measures import TableQuality

TREE_CELLS = 2**21
ARGN_SCRIPT = Path(__file__).with_name("argn.py")


class Trial(NamedTuple):
    seconds: float
    threads: int
    samples: pd.DataFrame


def by_hypnic(client: Client, path: Path) -> Trial:
    started = time.perf_counter()
    dataset = client.datasets.upload(path)
    job = client.jobs.pipeline(dataset.id)[-1].wait(progress=False)
    seconds = time.perf_counter() - started

    csv = client.model(str(job.model)).render("sample", "csv", count=dataset.rows, seed=0).content
    return Trial(seconds, job.environment.threads, pd.read_csv(BytesIO(csv)))


def by_argn(python: Path, path: Path, threads: int) -> Trial:
    with TemporaryDirectory() as folder:
        samples = Path(folder, "samples.csv")
        command = [python, "-P", ARGN_SCRIPT, path, samples, str(threads)]
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
        return Trial(float(printed.split()[-1]), threads, pd.read_csv(samples))


def measure(train: pd.DataFrame, test: pd.DataFrame, samples: pd.DataFrame) -> TableQuality:
    columns = [Column(name, is_category=dtype.kind not in "iuf") for name, dtype in train.dtypes.items()]
    tables = {"train": train, "test": test, "samples": samples[train.columns]}
    cells = pd.concat(tables).sample(frac=1, random_state=0)
    for name, is_category, *_ in columns:
        if is_category:
            codes, _ = pd.factorize(cells[name].astype("string"))
            cells[name] = np.where(codes < 0, np.nan, codes)
    training, held_out, drawn = (cells.xs(name).to_numpy(np.float32) for name in tables)
    comparison = Comparison(columns, drawn, training, held_out, seed=0)
    return TableMeasures(comparison, training, target=len(columns) - 1, tree_cells=TREE_CELLS).run()


def report(qualities: dict[str, TableQuality], trials: dict[str, Trial]) -> None:
    """Print a line for each generator, and one for each baseline."""
    lines = {}
    for name, quality in qualities.items():
        lines[name] = {"seconds": round(trials[name].seconds, 1), **_scores(quality, "samples")}
    lines["Real rows"] = _scores(qualities["Hypnic"], "real")
    lines["Independent columns"] = _scores(qualities["Hypnic"], "independent")
    print(pd.DataFrame.from_dict(lines, orient="index").round(4).to_string(na_rep=""), end="\n\n", flush=True)


def _scores(quality: TableQuality, candidate: str) -> dict[str, float]:
    scores = {
        "detection": quality.detection,
        quality.efficacy.measure: quality.efficacy.score,
        "shape_error": quality.shape_error,
        "pair_error": quality.pair_error,
        "too_near": quality.nearness.too_near,
        "copies": quality.nearness.copies,
        "distance": quality.nearness.distance,
    }
    return {name: getattr(score, candidate) for name, score in scores.items()}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every table in the folder")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write the samples there, as NAME-GENERATOR.csv")
    parser.add_argument("--argn", type=Path, metavar="PYTHON", help="also run TabularARGN, in this Python")
    options = parser.parse_args()
    found = [path.name.removesuffix("-train.csv.gz") for path in options.folder.glob("*-train.csv.gz")]

    with server_under(options) as client:
        for name in options.names or sorted(found):
            path = options.folder / f"{name}-train.csv.gz"
            train = pd.read_csv(path)
            test = pd.read_csv(options.folder / f"{name}-test.csv.gz")
            print(f"{name}: {len(train):,} rows, {train.shape[1]} columns", flush=True)

            trials = {"Hypnic": by_hypnic(client, path)}
            if options.argn:
                trials["TabularARGN"] = by_argn(options.argn, path, trials["Hypnic"].threads)
            if options.save:
                options.save.mkdir(parents=True, exist_ok=True)
                for generator, trial in trials.items():
                    trial.samples.to_csv(options.save / f"{name}-{generator.lower()}.csv", index=False)
            report({generator: measure(train, test, trial.samples) for generator, trial in trials.items()}, trials)


if __name__ == "__main__":
    main()
