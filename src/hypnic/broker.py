"""The Celery broker. Its one message says "there is work", so a lost or repeated one does no harm."""

import sqlite3
import threading
from contextlib import closing

import structlog
from celery import Celery
from kombu import Queue
from kombu.transport.sqlalchemy import Transport as SqlTransport

from hypnic.settings import Settings

QUEUE = "hypnic"
TASK = "hypnic.work"

# The default is a second. It cannot be a transport option: kombu passes those to SQLAlchemy, which rejects it.
SqlTransport.polling_interval = 0.1

log = structlog.get_logger()


class Broker:
    """Redis if the settings name one, and otherwise an embedded broker in an SQLite file."""

    def __init__(self, settings: Settings) -> None:
        self._file = None if settings.broker_url else settings.home / "broker.db"
        self._sending = threading.Lock()
        url = settings.broker_url or f"sqla+sqlite:///{self._file}"
        timeouts = {"socket_timeout": 2, "socket_connect_timeout": 2} if settings.broker_url else {}
        self.celery = Celery("hypnic", set_as_current=False)
        self.celery.conf.update(
            # Unlike broker_url, these two are not overridden by a CELERY_BROKER_URL meant for another program.
            broker_read_url=url,
            broker_write_url=url,
            broker_transport_options=timeouts | {"max_retries": 0},
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # none is long; left unset, it warns
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
        )

    def wake_a_worker(self) -> None:
        """Tell a worker that there is work. This never raises, since idle workers also look for jobs by themselves."""
        if not self._sending.acquire(blocking=False):  # or a frozen broker would soon hold all of an API's threads
            return
        try:
            self.celery.send_task(TASK)
        except Exception as error:  # each transport raises its own
            log.warning("the broker is out of reach", cause=str(error))
        finally:
            self._sending.release()

    def is_reachable(self) -> bool:
        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0).default_channel  # noqa: B018
        except Exception:
            return False
        return True

    def create(self) -> None:
        """Make the embedded broker's tables, which the API and a worker would otherwise race to make."""
        if self._file:
            with self.celery.connection_for_write() as connection:
                Queue(QUEUE)(connection.default_channel).declare()

    def prune(self) -> None:
        """Delete the embedded broker's delivered messages, which it only hides."""
        if self._file:
            with closing(sqlite3.connect(self._file)) as connection, connection:
                connection.execute("DELETE FROM kombu_message WHERE NOT visible")
