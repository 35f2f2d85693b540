"""What the routes of one server share."""

import threading
from typing import Annotated

from fastapi import Depends, Request

from hypnic.broker import Broker
from hypnic.service.monitoring.metrics import Metrics
from hypnic.service.serving.budget import Budget
from hypnic.service.serving.chores import Chores
from hypnic.service.serving.intake import Parsers
from hypnic.service.serving.lookup_cache import Lookups
from hypnic.service.serving.model_cache import ModelCache
from hypnic.service.serving.scheduler import WAITING_WORK, Scheduler
from hypnic.settings import Settings
from hypnic.store.database.connections import Database


class Context:
    def __init__(self, settings: Settings, closing: threading.Event) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)
        self.metrics = Metrics(self.database)
        self.closing = closing  # ends the event streams, which would otherwise hold up a shutdown

        self.lookups, self.models = Lookups(self.database), ModelCache(self.database, settings)
        self.memory, self.work = Budget(settings.serving_bytes, "memory"), Budget(WAITING_WORK, "queue")
        self.chores = Chores()
        self.parsers, self.scheduler = Parsers(self.chores), Scheduler(self.chores)


async def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Server = Annotated[Context, Depends(context_of)]
