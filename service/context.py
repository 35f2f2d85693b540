"""What the routes of one server share."""

import threading
from typing import Annotated

from fastapi import Depends, Request

from hypnic.broker import Broker
from hypnic.service.metrics import Metrics
from hypnic.service.model_cache import ModelCache
from hypnic.settings import Settings
from hypnic.store.database import Database


class Context:
    def __init__(self, settings: Settings, closing: threading.Event) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings)
        self.models = ModelCache(self.database, settings.model_cache_bytes)
        self.metrics = Metrics(self.database)
        self.closing = closing  # ends the event streams, which would otherwise hold up a shutdown


async def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Server = Annotated[Context, Depends(context_of)]
