"""Train TabularARGN at its defaults, write as many samples as there are rows, and print the seconds of training.

PYTHON -P benchmarks/argn.py TRAIN.csv SAMPLES.csv THREADS

mostlyai-engine is no dependency of the project, so `benchmarks.tables` runs this file in a Python that has it.
"""

import sys
import time

import pandas as pd
import torch
from mostlyai.engine import TabularARGN


def main(train_path: str, samples_path: str, threads: str) -> None:
    torch.set_num_threads(int(threads))
    started = time.perf_counter()
    rows = pd.read_csv(train_path)
    model = TabularARGN(device="cpu", random_state=0)
    model.fit(rows)
    seconds = time.perf_counter() - started
    model.sample(len(rows)).to_csv(samples_path, index=False)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
