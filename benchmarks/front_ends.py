"""What the client and the command line add to the bare HTTP call, on a small input and a large one.

python -m benchmarks.front_ends [--seconds 5] [--only PATTERN]

The client is given arrays and returns arrays. Its bare call is httpx's, with the bytes made beforehand and the reply
left unread. The command's is curl's, and its start-up is what `hypnic users me` takes beyond curl's same call.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np

from benchmarks import inputs
from benchmarks.long_calls import customers
from benchmarks.rounds import race
from hypnic import Client
from hypnic.cli.throwaway import throwaway_server
from hypnic.client.formats import MEDIA_TYPES

NPY = "application/x-npy"
COLUMNS, HIDDEN = 784, 500
SIZES = {"reconstruct": (1, 20_000), "sample": (1, 5000), "upload": (100, 60_000), "job": (1, 100)}
TABLE_CALLS = {"impute": ("csv", "xlsx"), "score": ("parquet",)}  # with the formats that each is timed in
TABLE_ROWS = (10, 10_000)

Call = Callable[[], object]
Pairs = Iterator[tuple[str, Call, Call]]


def rows_in(folder: Path, count: int) -> Path:
    np.save(file := folder / f"{count}.npy", inputs.patterns(count, COLUMNS, 0.15, grey=True))
    return file


def tables_in(folder: Path) -> Iterator[tuple[str, str, str, Path]]:
    """Yield a title, a call, a format and a CSV file."""
    for call, formats in TABLE_CALLS.items():
        for format, count in product(formats, TABLE_ROWS):
            customers(count).to_csv(file := folder / f"{count}.csv", index=False)
            yield f"table: {call} {count:,} to {format}", call, format, file


def client_calls(client: Client, http: httpx2.Client, folder: Path, dataset: str, model: str, tabular: str) -> Pairs:
    def post(path: str, **request: object) -> httpx2.Response:
        return http.post(path, **request).raise_for_status()

    def bare_job(request: dict) -> None:
        job = post("/jobs/pretrain", json=request).json()
        http.get(f"/jobs/{job['id']}/events")  # the stream closes when the job ends

    remote, binary = client.model(model), {"Accept": NPY, "Content-Type": NPY}
    for count in SIZES["reconstruct"]:
        file = rows_in(folder, count)
        bare = partial(post, f"/models/{model}/reconstruct", content=file.read_bytes(), headers=binary)
        yield f"reconstruct {count:,}", bare, partial(remote.reconstruct, np.load(file))
    for count in SIZES["sample"]:
        bare = partial(post, f"/models/{model}/sample", json={"count": count}, headers={"Accept": NPY})
        yield f"sample {count:,}", bare, partial(remote.sample, count)
    for count in SIZES["upload"]:
        file = rows_in(folder, count)
        bare = partial(post, "/datasets", files={"file": file.read_bytes()})
        yield f"upload {count:,}", bare, partial(client.datasets.upload, np.load(file))
    for title, call, format, file in tables_in(folder):
        accept = {"Accept": MEDIA_TYPES[format]}
        bare = partial(post, f"/models/{tabular}/{call}", content=file.read_bytes(), headers=accept)
        yield title, bare, partial(client.model(tabular).save, call, folder / f"out.{format}", file)
    for epochs in SIZES["job"]:
        request = {"dataset": dataset, "hidden": [HIDDEN], "epochs": epochs}
        ours = partial(lambda request: client.jobs.pretrain(**request).wait(progress=False), request)
        yield f"a job, epochs: {epochs}", partial(bare_job, request), ours


def commands(url: str, key: str, folder: Path, model: str, tabular: str) -> Pairs:
    environment = os.environ | {"HYPNIC_URL": url, "HYPNIC_API_KEY": key}
    run = partial(subprocess.run, env=environment, cwd=folder, check=True, capture_output=True)

    def curl(path: str, *options: str) -> Call:
        signed = ["curl", "-sf", "--noproxy", "*", "-H", f"Authorization: Bearer {key}", "-H", "Expect:"]
        return partial(run, [*signed, f"{url}/v1{path}", *options])

    def hypnic(*arguments: object) -> Call:
        return partial(run, [sys.executable, "-m", "hypnic", *map(str, arguments)])

    yield "--help, against `python -c pass`", partial(run, [sys.executable, "-c", "pass"]), hypnic("--help")
    yield "start-up", curl("/me"), hypnic("users", "me")
    for count in SIZES["reconstruct"]:
        file, binary = rows_in(folder, count), ["-H", f"Accept: {NPY}", "-H", f"Content-Type: {NPY}"]
        bare = curl(f"/models/{model}/reconstruct", *binary, "--data-binary", f"@{file}", "-o", "out.npy")
        yield f"reconstruct {count:,}", bare, hypnic("reconstruct", model, file, "-o", "out.npy")
    for count in SIZES["upload"]:
        file = rows_in(folder, count)
        yield f"upload {count:,}", curl("/datasets", "-F", f"file=@{file}"), hypnic("datasets", "upload", file)
    for title, call, format, file in tables_in(folder):
        output = ["-o", f"out.{format}"]
        bare = curl(
            f"/models/{tabular}/{call}", "-H", f"Accept: {MEDIA_TYPES[format]}", "--data-binary", f"@{file}", *output
        )
        yield title, bare, hypnic(call, tabular, file, *output)


def medians(bare: Call, ours: Call, seconds: float) -> tuple[float, float]:
    """In milliseconds, of as many interleaved turns as fit, and at least five, after one that warms both."""
    pair = {"bare": bare, "ours": ours}
    rounds = race(pair, max(5, round(seconds / sum(race(pair, 2)[1].values()))))
    return tuple(1000 * statistics.median(times[name] for times in rounds) for name in pair)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=5, help="for each line")
    parser.add_argument("--only", default="", help="the lines whose title matches this pattern")
    options = parser.parse_args()

    with throwaway_server() as client, TemporaryDirectory() as folder:
        key, dataset = client.keys.create("admin").key, client.datasets.upload(rows_in(Path(folder), 2000))
        model = client.train(dataset, hidden=[HIDDEN], epochs=3, progress=False).id
        tabular = client.train(customers(2000), hidden=[32], epochs=3, progress=False).id
        http = httpx2.Client(
            base_url=f"{client.url}/v1", headers={"Authorization": f"Bearer {key}"}, timeout=300, trust_env=False
        )
        print(f"{'Milliseconds':44} {'bare':>9} {'ours':>9}")
        fronts = {
            "client": client_calls(client, http, Path(folder), dataset.id, model, tabular),
            "command": commands(client.url, key, Path(folder), model, tabular),
        }
        for front, pairs in fronts.items():
            for name, *pair in pairs:
                if re.search(options.only, title := f"{front}: {name}"):
                    bare, ours = medians(*pair, options.seconds)
                    added = f"{ours / bare - 1:+.1%}" if front == "client" else f"{ours - bare:+.0f} ms"
                    print(f"{title:44} {bare:9.2f} {ours:9.2f} {added:>9}", flush=True)


if __name__ == "__main__":
    main()
