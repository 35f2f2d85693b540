"""The conditions of a run: its instruction set, its BLAS kernel, and whether another process wants a core."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from threadpoolctl import threadpool_info

from hypnic import Client
from hypnic.cli.throwaway import throwaway_server

SPIN_WHILE_PARENT_LIVES = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the flags that `server_under` takes."""
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawTextHelpFormatter,
        allow_abbrev=False,  # the package looks for --avx2 by its full name
    )
    parser.add_argument("--avx2", action="store_true", help="hold Hypnic and its peers to AVX2")
    parser.add_argument("--busy", action="store_true", help="run beside a process that keeps one core busy")
    return parser


@contextmanager
def server_under(options: argparse.Namespace) -> Iterator[Client]:
    """Start a private server under the conditions that the flags ask for, and print them."""
    with throwaway_server() as client, busy_process() if options.busy else nullcontext():
        job = client.jobs.pretrain(dataset=client.datasets.upload([[0, 1], [1, 0]]).id, hidden=[2], epochs=1)
        environment = job.wait(progress=False).environment
        print(f"{environment.device}, {'beside a busy process' if options.busy else 'alone'}")
        print(f"Hypnic: {environment.backend}, {environment.threads} threads. Peers: {blas_kernels()}", flush=True)
        yield client


def blas_kernels() -> str:
    """Describe each BLAS that numpy and scipy have loaded."""
    libraries = [lib for lib in threadpool_info() if lib["user_api"] == "blas"]
    kernels = {
        f"{each['internal_api']} {each.get('architecture')}, {each['num_threads']} threads" for each in libraries
    }
    return "; ".join(sorted(kernels))


@contextmanager
def busy_process() -> Iterator[None]:
    """Keep one core busy, from a session of its own, as another user's program would."""
    with subprocess.Popen([sys.executable, "-c", SPIN_WHILE_PARENT_LIVES], start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()
