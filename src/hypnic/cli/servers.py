"""What the server commands do."""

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

from hypnic import logs
from hypnic.broker import Broker
from hypnic.cli.processes import kept_running, stop_with_parent
from hypnic.client import local
from hypnic.errors import InvalidRequest, Unavailable
from hypnic.migrations import schema
from hypnic.settings import Settings
from hypnic.store.catalog.keys import ensure_admin_key
from hypnic.store.database.connections import Database

WAY_IN = """\
Hypnic is at {url}
  In a browser:  open that address, and sign in with the key in {key_file}
  In a terminal: {setting}hypnic train FILE
  The API:       {url}/docs"""


def prepare(supervised: bool = False, **flags: Any) -> Settings:
    """Make this process fit to be a server. A flag that was given overrides its setting."""
    os.umask(0o077)  # other people log in to a shared machine
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwind, as Ctrl-C does
    if supervised:
        stop_with_parent()
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value})
        settings.make_home()
    except ValidationError as error:
        causes = (f"HYPNIC_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
        raise InvalidRequest(" ".join(causes)) from None
    except OSError as error:
        raise Unavailable(f"The home folder cannot be used: {error}") from None
    logs.start(settings.log_level)
    return settings


def migrate(settings: Settings) -> None:
    with (settings.home / "migrate.lock").open("w") as lock, opened(settings) as database:
        fcntl.flock(lock, fcntl.LOCK_EX)  # servers that start together would race to make the home folder's files
        schema.upgrade(database)
        ensure_admin_key(database, settings)
        Broker(settings).create()


def up(settings: Settings, host: str, port: int) -> None:
    from hypnic.worker.trainer.devices import usable_devices

    with _listen(host, port) as listener:
        migrate(settings)
        stopping = threading.Event()
        with _workers(settings, usable_devices(), stopping):
            _serve(settings, listener, stopping)


def api(settings: Settings, host: str, port: int) -> None:
    _require_tables(settings)
    with _listen(host, port) as listener:
        _serve(settings, listener, threading.Event())


def workers(settings: Settings, device: str | None) -> None:
    _require_tables(settings)
    if device is None:
        from hypnic.worker.trainer.devices import usable_devices

        with _workers(settings, usable_devices(), threading.Event()):
            signal.pause()
    elif re.fullmatch(r"cpu|cuda:\d+", device):
        from hypnic.worker.supervisor.app import Worker

        Worker(settings, device).run()
    else:
        raise InvalidRequest(f"--device must be cpu, or a GPU such as cuda:0, not {device!r}.")


def _workers(settings: Settings, devices: list[str], stopping: threading.Event) -> AbstractContextManager[None]:
    shared = ["--home", str(settings.home), "--slots", str(settings.slots)]
    return kept_running([["worker", "--device", device, *shared] for device in devices], stopping)


def _serve(settings: Settings, listener: socket.socket, stopping: threading.Event) -> None:
    from hypnic.service.server import serve

    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    setting = f"HYPNIC_HOME={shlex.quote(str(settings.home))} " if "home" in settings.model_fields_set else ""
    # uvicorn closes its socket as it begins to stop, and the port must be ours for as long as the record says so.
    with local.recorded(settings.home, url), listener.dup() as its_socket:
        print(WAY_IN.format(url=url, key_file=settings.admin_key_file, setting=setting), flush=True)
        serve(settings, its_socket, stopping)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None


def _require_tables(settings: Settings) -> None:
    with opened(settings) as database:
        schema.require_current(database)


@contextmanager
def opened(settings: Settings) -> Iterator[Database]:
    database = Database(settings)
    try:
        yield database
    except DBAPIError as error:
        raise Unavailable(f"The database cannot be used: {error.orig}") from None
    finally:
        database.engine.dispose()
