"""Serving the application on a socket."""

import gc
import os
import socket
import sys
import threading
from types import FrameType

import uvicorn

from hypnic.service.app import create_app
from hypnic.service.context import Context
from hypnic.settings import Settings
from hypnic.store.queue.reconciler import Reconciler

SWITCH_SECONDS = 0.0002  # a call that reads the database gives up the GIL dozens of times, and waits this long for each


def serve(settings: Settings, listener: socket.socket, closing: threading.Event) -> None:
    """Until SIGINT or SIGTERM. `closing` is set as soon as one arrives."""

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            closing.set()
            super().handle_exit(sig, frame)

    context = Context(settings, closing)
    Reconciler(context.database, settings.lease_seconds, closing).start()
    app = create_app(context)
    os.environ["PYTHONSAFEPATH"] = "1"  # parser processes must import nothing from the folder that we were started in
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # or each full collection would stop every thread while it looked through torch's modules
    Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)).run([listener])
