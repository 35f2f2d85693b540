"""What the routes of one server share."""

import threading
from typing import Annotated

from fastapi import Depends, Request

from hypnic.broker import Broker
from hypnic.service.monitoring.metrics import Metrics
from hypnic.service.serving.budget import Budget
from hypnic.service.serving.executor import Executor
from hypnic.service.serving.lookup_cache import LookupCache
from hypnic.service.serving.model_cache import ModelCache
from hypnic.service.serving.parser_pool import ParserPool
from hypnic.service.serving.scheduler import MAX_QUEUED_WORK, Scheduler
from hypnic.settings import Settings
from hypnic.store.database.connections import Database


class Context:
    def __init__(self, settings: Settings, closing: threading.Event) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)
        self.metrics = Metrics(self.database)
        self.closing = closing  # ends the event streams, which would otherwise hold up a shutdown

        # For calls on models.
        self.lookups = LookupCache(self.database)
        self.models = ModelCache(self.database, settings)
        self.memory_budget = Budget(settings.serving_bytes, "memory")
        self.work_budget = Budget(MAX_QUEUED_WORK, "queue")
        self.executor = Executor()
        self.parsers = ParserPool(self.executor)
        self.scheduler = Scheduler(self.executor)


async def get_context(request: Request) -> Context:
    """Return the server's context. It is async because FastAPI would run a plain dependency in a thread."""
    context: Context = request.app.state.context
    return context


Server = Annotated[Context, Depends(get_context)]
