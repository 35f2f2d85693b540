"""Serving the application on a socket."""

import socket
import threading
from types import FrameType

import uvicorn

from hypnic.service.app import create_app
from hypnic.service.context import Context
from hypnic.service.request_log import RequestLog
from hypnic.settings import Settings
from hypnic.store.reconciler import Reconciler


def serve(settings: Settings, listener: socket.socket, closing: threading.Event) -> None:
    """Until SIGINT or SIGTERM. `closing` is set as soon as one arrives."""

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            closing.set()
            super().handle_exit(sig, frame)

    context = Context(settings, closing)
    Reconciler(context.database, settings.lease_seconds, closing).start()
    app = RequestLog(create_app(context), context.metrics)
    Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)).run([listener])
