"""What an upload costs: full MNIST as CSV against bare readers, and files of 1 GB while /healthz is polled.

python -m benchmarks.uploads DATA_FOLDER
"""

import argparse
import threading
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv

from benchmarks import inputs
from hypnic import Client
from hypnic.cli.throwaway import throwaway_server

MIB = 2**20
COPIES = {"csv": 9, "npy": 22}  # of MNIST, to make 1 GB


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def against_bare_readers(client: Client, path: Path, names: list[str]) -> None:
    as_bytes = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.uint8()))
    ways = {
        "An upload, until it is stored": lambda: client.datasets.upload(path),
        "Arrow's read_csv": lambda: csv.read_csv(path),
        "Arrow's read_csv, told the types": lambda: csv.read_csv(path, convert_options=as_bytes),
        "np.loadtxt": lambda: np.loadtxt(path, delimiter=",", skiprows=1),
    }
    print(f"MNIST as CSV, {path.stat().st_size / 1e6:.0f} MB; the median of 5 rounds")
    rounds = [[seconds(way) for way in ways.values()] for _ in range(5)]
    for name, median in zip(ways, np.median(rounds, axis=0), strict=True):
        print(f"  {name}: {median:.2f} s")


def while_polled(client: Client, path: Path) -> None:
    server = next(each for each in psutil.Process().children(recursive=True) if "up" in each.cmdline())
    listener = next(
        (process, each.laddr.port)
        for process in [server, *server.children(recursive=True)]
        for each in process.net_connections()
        if each.status == psutil.CONN_LISTEN
    )
    api, port = listener
    upload, waits, memory = threading.Thread(target=client.datasets.upload, args=[path]), [], [api.memory_info().rss]
    with httpx2.Client(trust_env=False, timeout=60) as poller:
        started = time.perf_counter()
        upload.start()
        while upload.is_alive():
            waits.append(seconds(lambda: poller.get(f"http://127.0.0.1:{port}/healthz").raise_for_status()))
            memory.append(api.memory_info().rss)
            time.sleep(0.02)
        took = time.perf_counter() - started
    dataset = next(client.datasets.list())
    assert dataset.name == path.name
    median, p99, worst = np.quantile(waits, [0.5, 0.99, 1]) * 1000
    print(
        f"{path.name}, {path.stat().st_size / 1e9:.2f} GB, {dataset.rows:,} rows: {took:.1f} s; the API's memory "
        f"{memory[0] / MIB:.0f} MiB before, {max(memory) / MIB:.0f} MiB at most; /healthz {median:.0f} ms "
        f"in the median, {p99:.0f} ms at the 99th percentile, {worst:.0f} ms at worst"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    mnist = inputs.mnist(parser.parse_args().folder, "train")
    pixels, names = mnist.values[:], ["label", *(f"pixel{number}" for number in range(784))]
    with TemporaryDirectory() as scratch, throwaway_server() as client:
        small, large = Path(scratch, "mnist.csv"), {format: Path(scratch, f"large.{format}") for format in COPIES}
        csv.write_csv(pa.table([mnist.labels[:], *pixels.T], names), small)
        header, rows = small.read_bytes().split(b"\n", 1)
        with large["csv"].open("wb") as file:
            file.writelines([header, b"\n", *[rows] * COPIES["csv"]])
        np.save(large["npy"], np.tile(pixels, (COPIES["npy"], 1)))
        for path in large.values():
            while_polled(client, path)
        against_bare_readers(client, small, names)


if __name__ == "__main__":
    main()
