"""Starting the API and the workers, and migrating their database."""

import fcntl
import os
import re
import shlex
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError

from hypnic import logs, machine
from hypnic.broker import Broker
from hypnic.cli.processes import keep_running, stop_with_parent
from hypnic.client import local
from hypnic.errors import InvalidRequest, Unavailable
from hypnic.migrations import schema
from hypnic.settings import Settings
from hypnic.store.catalog.keys import ensure_admin_key
from hypnic.store.database.connections import Database

GREETING = """\
Hypnic is at {url}
  In a browser:  open that address, and sign in with the key in {key_file}
  In a terminal: {home_variable}hypnic train FILE
  The API:       {url}/docs"""


def prepare_process(supervised: bool = False, **flags: Any) -> Settings:
    """Set this process up as a server, and return its settings. A flag that was given overrides its setting."""
    machine.share_cores()
    os.umask(0o077)  # other people log in to a shared machine
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwind, as Ctrl-C does
    if supervised:
        stop_with_parent()
    overrides = {name: value for name, value in flags.items() if value}
    try:
        settings = Settings(**overrides)
        settings.make_home()
    except ValidationError as error:
        causes = (f"HYPNIC_{str(cause['loc'][0]).upper()}: {cause['msg']}." for cause in error.errors())
        raise InvalidRequest(" ".join(causes)) from None
    except OSError as error:
        raise Unavailable(f"The home folder cannot be used: {error}") from None
    logs.start(settings.log_level)
    return settings


def migrate(settings: Settings) -> None:
    """Create or upgrade the tables, the admin key and the queue."""
    with (settings.home / "migrate.lock").open("w") as lock, open_database(settings) as database:
        fcntl.flock(lock, fcntl.LOCK_EX)  # servers that start together would race to make the home folder's files
        schema.upgrade(database)
        ensure_admin_key(database, settings)
        Broker(settings).create()


def run_all(settings: Settings, host: str, port: int) -> None:
    """Migrate, then run the API in this process and a worker for each device beside it."""
    from hypnic.worker.trainer.devices import usable_devices

    with _listen(host, port) as listener:
        migrate(settings)
        stopping = threading.Event()
        with _worker_processes(settings, usable_devices(), stopping):
            _serve(settings, listener, stopping)


def run_api(settings: Settings, host: str, port: int) -> None:
    """Run the API alone."""
    _require_tables(settings)
    with _listen(host, port) as listener:
        _serve(settings, listener, threading.Event())


def run_workers(settings: Settings, device: str | None) -> None:
    """Be the worker of one device or, if none is named, start a worker for each."""
    _require_tables(settings)
    if device is None:
        from hypnic.worker.trainer.devices import usable_devices

        with _worker_processes(settings, usable_devices(), threading.Event()):
            signal.pause()
    elif re.fullmatch(r"cpu|cuda:\d+", device):
        from hypnic.worker.supervisor.app import Worker

        Worker(settings, device).run()
    else:
        raise InvalidRequest(f"--device must be cpu, or a GPU such as cuda:0, not {device!r}.")


def _worker_processes(
    settings: Settings, devices: list[str], stopping: threading.Event
) -> AbstractContextManager[None]:
    flags = ["--home", str(settings.home), "--slots", str(settings.slots)]
    commands = [["worker", "--device", device, *flags] for device in devices]
    return keep_running(commands, stopping)


def _serve(settings: Settings, listener: socket.socket, stopping: threading.Event) -> None:
    from hypnic.service.server import serve

    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    home_variable = f"HYPNIC_HOME={shlex.quote(str(settings.home))} " if "home" in settings.model_fields_set else ""
    # uvicorn closes its socket as it begins to stop, and the port must be ours for as long as it is announced.
    with local.announce(settings.home, url), listener.dup() as uvicorn_socket:
        print(GREETING.format(url=url, key_file=settings.admin_key_file, home_variable=home_variable), flush=True)
        serve(settings, uvicorn_socket, stopping)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None


def _require_tables(settings: Settings) -> None:
    with open_database(settings) as database:
        schema.require_current(database)


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """Connect for the length of the block, and report the database's failures without a traceback."""
    database = Database(settings)
    try:
        yield database
    except DBAPIError as error:
        raise Unavailable(f"The database cannot be used: {error.orig}") from None
    finally:
        database.engine.dispose()
