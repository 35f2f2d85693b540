"""A private `hypnic up` that leaves nothing behind."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hypnic.cli.processes import spawn
from hypnic.client import Client
from hypnic.errors import Unavailable
from hypnic.settings import Settings


@contextmanager
def throwaway_server() -> Iterator[Client]:
    # Without the user's settings, which may name a real database.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("HYPNIC_")}
    environment["HYPNIC_LOG_LEVEL"] = "warning"
    with (
        TemporaryDirectory(prefix="hypnic-") as home,
        spawn(["up", "--port", "0", "--home", home], env=environment, stdout=subprocess.DEVNULL) as server,
    ):
        settings = Settings.model_construct(home=Path(home))
        while not (settings.address_file.exists() and (url := settings.address_file.read_text().strip())):
            if server.poll() is not None:
                raise Unavailable("The server did not start.")
            time.sleep(0.05)
        client = Client(url, settings.admin_key_file.read_text().strip())
        with client.http:
            yield client
