"""Upload, pretrain, fine-tune, classify, reconstruct and sample, all through the HTTP API."""

import io
from importlib.resources import files
from pathlib import Path

import numpy as np

from hypnic.cli.demo.picture import draw
from hypnic.cli.throwaway import throwaway_server
from hypnic.errors import InvalidRequest

HIDDEN = [300, 300, 800]
UNSEEN = 500  # the last rows of the sample are kept from the server's training
ACROSS = 14


def run(output: Path) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise InvalidRequest(f"--output must name a file in a folder that exists, not {output}.")
    sample = np.load(io.BytesIO(files(__package__).joinpath("mnist-sample.npz").read_bytes()))
    order = np.random.default_rng(0).permutation(len(sample["labels"]))
    images, labels = sample["images"][order], sample["labels"][order]
    unseen, unseen_labels = images[-UNSEEN:].reshape(UNSEEN, -1), labels[-UNSEEN:]

    print("Starting a server...", flush=True)
    with throwaway_server() as client:
        dataset = client.datasets.upload(images[:-UNSEEN], labels[:-UNSEEN])
        print(f"Uploaded {dataset.rows:,} digits of MNIST (LeCun, Cortes and Burges).", flush=True)
        for job in client.jobs.pipeline(dataset.id, hidden=HIDDEN, epochs=30, validation=0, seed=0):
            model = client.model(str(job.wait().model))
            wrong = model.classify(unseen).labels != unseen_labels
            print(f"After {job.kind} it misreads {wrong.mean():.1%} of {UNSEEN} digits new to it.", flush=True)
        reconstructions = model.reconstruct(unseen[:ACROSS])
        samples = [model.sample(ACROSS, label=digit, seed=digit) for digit in range(10)]

    panels = {
        "Digits that the model has not seen, and its reconstructions": [unseen[:ACROSS], reconstructions],
        "Samples, one line for each label": samples,
    }
    draw(panels, output)
    print(f"Reconstructions and samples are in {output}")
