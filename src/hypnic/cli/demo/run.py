"""Upload, pretrain, fine-tune, classify, reconstruct and sample, all through the HTTP API."""

import io
from importlib.resources import files
from pathlib import Path

import numpy as np

from hypnic.cli.demo.picture import draw
from hypnic.cli.throwaway import throwaway_server
from hypnic.errors import InvalidRequest

HIDDEN = [300, 300, 800]
TEST_ROWS = 500  # kept out of the upload
DIGITS_PER_LINE = 14


def run(output: Path) -> None:
    """Train on the sample of MNIST, report the test error, and draw a picture in `output`."""
    if output.is_dir() or not output.parent.is_dir():
        raise InvalidRequest(f"--output must name a file in a folder that exists, not {output}.")
    images, labels = _shuffled_digits()
    test_images = images[-TEST_ROWS:].reshape(TEST_ROWS, -1)
    test_labels = labels[-TEST_ROWS:]
    shown = test_images[:DIGITS_PER_LINE]

    print("Starting a server...", flush=True)
    with throwaway_server() as client:
        dataset = client.datasets.upload(images[:-TEST_ROWS], labels[:-TEST_ROWS])
        print(f"Uploaded {dataset.rows:,} digits of MNIST (LeCun, Cortes and Burges).", flush=True)
        for job in client.jobs.pipeline(dataset.id, hidden=HIDDEN, epochs=30, validation=0, seed=0):
            job.wait()
            model = client.model(str(job.model))
            wrong = model.classify(test_images).labels != test_labels
            print(f"After {job.kind} it misreads {wrong.mean():.1%} of {TEST_ROWS} digits new to it.", flush=True)
        reconstructions = model.reconstruct(shown)
        samples = [model.sample(DIGITS_PER_LINE, label=digit, seed=digit) for digit in range(10)]

    panels = {
        "Digits that the model has not seen, and its reconstructions": [shown, reconstructions],
        "Samples, one line for each label": samples,
    }
    draw(panels, output)
    print(f"Reconstructions and samples are in {output}")


def _shuffled_digits() -> tuple[np.ndarray, np.ndarray]:
    """Return the images and labels that come with the package."""
    content = files(__package__).joinpath("mnist-sample.npz").read_bytes()
    sample = np.load(io.BytesIO(content))
    order = np.random.default_rng(0).permutation(len(sample["labels"]))
    return sample["images"][order], sample["labels"][order]
