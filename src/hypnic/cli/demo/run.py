"""Upload, pretrain, fine-tune, classify, reconstruct and sample, all through the HTTP API."""

import io
from importlib.resources import files
from pathlib import Path

import numpy as np
from rich import progress
from rich.console import Console

from hypnic.cli.demo.picture import draw
from hypnic.cli.throwaway import throwaway_server
from hypnic.client import Client
from hypnic.errors import InvalidRequest
from hypnic.schemas.jobs import Job

HIDDEN = [300, 300, 800]
UNSEEN = 500  # the last rows of the sample are kept from the server's training
ACROSS = 14

console = Console(highlight=False, markup=False)


def run(output: Path) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise InvalidRequest(f"--output must name a file in a folder that exists, not {output}.")
    sample = np.load(io.BytesIO(files(__package__).joinpath("mnist-sample.npz").read_bytes()))
    order = np.random.default_rng(0).permutation(len(sample["labels"]))
    images, labels = sample["images"][order], sample["labels"][order]
    unseen, unseen_labels = images[-UNSEEN:].reshape(UNSEEN, -1).tolist(), labels[-UNSEEN:]
    np.savez(upload := io.BytesIO(), images=images[:-UNSEEN], labels=labels[:-UNSEEN])

    def train(client: Client, title: str, job: Job) -> str:
        model = str(_follow(client, title, job).model)
        wrong = client.post(f"/models/{model}/classify", rows=unseen)["labels"] != unseen_labels
        console.print(f"  It misreads {wrong.mean():.1%} of {UNSEEN} digits that it has not seen.")
        return model

    console.print("Starting a server...")
    with throwaway_server() as client:
        data = {"dataset": client.upload(upload.getvalue()), "validation": 0, "seed": 0}
        console.print(f"Uploaded {len(images) - UNSEEN:,} digits of MNIST (LeCun, Cortes and Burges).")
        model = train(client, "Pretraining", client.submit("pretrain", hidden=HIDDEN, epochs=30, **data))
        model = train(client, "Wake-sleep ", client.submit("wake-sleep", model=model, epochs=30, **data))
        reconstructions = client.post(f"/models/{model}/reconstruct", rows=unseen[:ACROSS])["rows"]
        samples = [client.post(f"/models/{model}/sample", count=ACROSS, label=d, seed=d)["rows"] for d in range(10)]

    panels = {
        "Digits that the model has not seen, and its reconstructions": [unseen[:ACROSS], reconstructions],
        "Samples, one line for each label": samples,
    }
    draw(panels, output)
    console.print(f"Reconstructions and samples are in {output}")


def _follow(client: Client, title: str, job: Job) -> Job:
    columns = title, progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}"
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=console) as bars:
        bar = bars.add_task("waiting for the worker", total=1)
        for now in client.watch(job):
            left = f", {now.seconds_left:.0f} s left" if now.seconds_left else ""
            bars.update(bar, completed=now.fraction, description=f"{now.stage}, epoch {now.epoch}{left}")
    return client.wait(job)
