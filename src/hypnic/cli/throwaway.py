"""A private `hypnic up` that leaves nothing behind."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hypnic import Client
from hypnic.cli.processes import spawn
from hypnic.client import local
from hypnic.errors import Unavailable


@contextmanager
def throwaway_server() -> Iterator[Client]:
    """Run a server in a temporary folder, and yield its admin's client."""
    # The user's settings are left out, since they may name a real database.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("HYPNIC_")}
    environment["HYPNIC_LOG_LEVEL"] = "warning"
    with (
        TemporaryDirectory(prefix="hypnic-") as home,
        spawn(["up", "--port", "0", "--home", home], env=environment, stdout=subprocess.DEVNULL) as server,
    ):
        while not local.server_url(Path(home)):
            if server.poll() is not None:
                raise Unavailable("The server did not start.")
            time.sleep(0.05)
        with Client(home=home) as client:
            yield client
