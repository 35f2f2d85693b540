"""The models served most recently, kept in memory. A blob never changes, so none goes stale."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from cachetools import LRUCache

from hypnic.engine.backend import kernels_for
from hypnic.errors import Unavailable
from hypnic.model import Model
from hypnic.settings import Settings
from hypnic.store import blobs
from hypnic.store.catalog.sources import Source
from hypnic.store.database.connections import Database

LOADERS = 2  # a load briefly takes a few times its model's size


@cache
def _load_kernels(device: str) -> None:
    if device == "cpu":
        kernels_for(torch.device(device), "auto")
    gc.freeze()  # or each full collection would stop every thread for 0.1 s, to look through the compiler's objects


class ModelCache:
    """Only the event loop may use it."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        device, most = settings.api_device, settings.model_cache_bytes
        if device != "cpu" and torch.device(device).index >= (gpus := torch.cuda.device_count()):
            raise Unavailable(f"The API cannot use {device}: torch sees {gpus} GPUs here.")
        # By the id of the model or job, so that a checkpoint replaces the last. One too large is kept alone.
        self._loaded: LRUCache[str, tuple[str, Model]] = LRUCache(most, lambda entry: min(entry[1].nbytes, most))
        self._loading: dict[str, asyncio.Task[Model]] = {}
        self._threads = ThreadPoolExecutor(LOADERS, "loader")

    def has(self, source: Source) -> bool:
        """In memory, or on its way."""
        return bool(self._get(source)) or source.blob_id in self._loading

    async def load(self, source: Source) -> Model:
        if model := self._get(source):
            return model
        if source.blob_id not in self._loading:
            self._loading[source.blob_id] = asyncio.create_task(self._load(source))
        return await asyncio.shield(self._loading[source.blob_id])

    def _get(self, source: Source) -> Model | None:
        blob_id, model = self._loaded.get(source.id, (None, None))
        return model if blob_id == source.blob_id else None

    async def _load(self, source: Source) -> Model:
        def read() -> Model:
            _load_kernels(device := self._settings.api_device)
            model = Model.from_bytes(blobs.read(self._database, source.blob_id), device, self._settings.api_precision)
            model.order(1)  # the first prepares the weights, and later ones are placed on the event loop
            return model

        try:
            model = await asyncio.get_running_loop().run_in_executor(self._threads, read)
            self._loaded[source.id] = source.blob_id, model
            return model
        finally:
            del self._loading[source.blob_id]
