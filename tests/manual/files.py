"""Tiny stand-ins for the files that the manual's examples name."""

import gzip
import struct
from importlib.resources import files

import numpy as np


def write(folder):
    sample = np.load(files("hypnic.cli.demo") / "mnist-sample.npz")
    random = np.random.default_rng(0)
    chosen = random.permutation(len(sample["labels"]))[:100]
    images, labels = sample["images"][chosen].reshape(-1, 28, 28), sample["labels"][chosen]
    np.save(folder / "digits.npy", images)
    np.save(folder / "labels.npy", labels)
    for part in ("train", "t10k"):
        (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(_idx(images))
        (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(_idx(labels))

    people = ["id,age,height,smoker,region,outcome"]
    for id in range(1, 61):
        age, height = random.integers(18, 90), "" if id % 9 == 0 else f"{random.normal(170, 9):.1f}"
        smoker, region = random.choice(["yes", "no"]), random.choice(["north", "south", "east", "west", ""])
        people.append(f"{id},{age},{height},{smoker},{region},{'ill' if age > 60 else 'well'}")
    (folder / "people.csv").write_text("\n".join(people) + "\n")

    sequences = ("".join(random.choice(list("ACDEFW-"), 12)) for _ in range(40))
    (folder / "family.fasta").write_text("".join(f">s{number}\n{each}\n" for number, each in enumerate(sequences)))


def _idx(array):
    return gzip.compress(
        struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.astype("u1").tobytes()
    )
