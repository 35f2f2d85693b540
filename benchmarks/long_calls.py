"""The time and the peak memory of long calls through the command, at several sizes.

python -m benchmarks.long_calls [--samples 100000 400000] [--megabytes 20 80] [--calls score impute]

The table has an id, a label and ten columns of numbers and words, and one row in ten has a blank.
The server's memory is that of the API and its parsers together.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from hypnic.cli.throwaway import throwaway_server

HIDDEN = 32
MEBIBYTE = 2**20


def customers(count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    kind = random.integers(0, 3, count)
    table = pd.DataFrame({"id": [f"customer-{row:09}" for row in range(count)], "label": np.take(list("abc"), kind)})
    for name in ("income", "savings", "rent", "balance", "debt"):
        table[name] = random.lognormal(8 + kind / 2, 0.5).round(2)
    table["age"] = random.integers(18, 60, count) + 10 * kind
    table["owner"] = (random.random(count) < 0.2 + 0.3 * kind).astype(int)
    for name in ("region", "sector", "channel"):
        table[name] = [f"{name}-{code}" for code in kind + random.integers(0, 4, count)]
    table.loc[random.random(count) < 0.1, "income"] = np.nan
    return table


def write_csv(path: Path, megabytes: int) -> None:
    header, _, rows = customers(10_000).to_csv(index=False).partition("\n")
    with path.open("w") as file:
        file.write(header + "\n")
        while file.tell() < megabytes * 10**6:
            file.write(rows)


def server_processes(port: int) -> list[psutil.Process]:
    """Return the process that listens on the port, and its parsers."""
    for process in psutil.Process().children(recursive=True):
        if any(each.laddr.port == port and each.status == "LISTEN" for each in process.net_connections()):
            return [process, *(child for child in process.children() if "anyio" in " ".join(child.cmdline()))]
    raise LookupError("The server is not running.")


def measure(arguments: list[object], environment: dict[str, str], port: int) -> str:
    started = time.perf_counter()
    command = psutil.Popen([sys.executable, "-m", "hypnic", *map(str, arguments)], env=environment)
    command_peak = 0
    server_peak = 0
    server = []
    for tick in range(10**9):
        with suppress(psutil.NoSuchProcess):
            server = server if tick % 20 else server_processes(port)
            command_peak = max(command_peak, command.memory_info().rss)
            server_peak = max(server_peak, sum(process.memory_info().rss for process in server))
        time.sleep(0.05)
        if command.poll() is not None:
            break
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, "hypnic")
    return f"{time.perf_counter() - started:.1f} | {command_peak // MEBIBYTE} | {server_peak // MEBIBYTE}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, nargs="*", default=[100_000, 400_000])
    parser.add_argument("--megabytes", type=int, nargs="*", default=[20, 80])
    parser.add_argument("--calls", nargs="*", default=["score", "impute"])
    options = parser.parse_args()

    with throwaway_server() as client, TemporaryDirectory() as name:
        folder = Path(name)
        model = client.train(customers(5000), hidden=[HIDDEN], epochs=5, progress=False)
        model.sample()
        environment = os.environ | {"HYPNIC_URL": client.url, "HYPNIC_API_KEY": client.keys.create("admin").key}
        port = int(client.url.rpartition(":")[2])

        print("| Call | Seconds | The command, MiB | The server, MiB |\n|---|---|---|---|")
        for count in options.samples:
            arguments = ["sample", model.id, "-n", count, "--seed", 0, "-o", folder / "rows.parquet"]
            print(f"| `sample` {count:,} rows | {measure(arguments, environment, port)} |", flush=True)
        for megabytes in options.megabytes:
            write_csv(folder / "in.csv", megabytes)
            for call in options.calls:
                seed = ["--seed", 0] if call == "impute" else []
                arguments = [call, model.id, folder / "in.csv", *seed, "-o", folder / "out.csv"]
                print(f"| `{call}` {megabytes:,} MB | {measure(arguments, environment, port)} |", flush=True)


if __name__ == "__main__":
    main()
