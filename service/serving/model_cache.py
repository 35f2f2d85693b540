"""The most recently used models, kept in memory. A blob never changes, so none goes stale."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import torch
from cachetools import LRUCache

from hypnic.engine.backend import kernels_for
from hypnic.errors import Unavailable
from hypnic.model import Model
from hypnic.settings import Settings
from hypnic.store import blobs
from hypnic.store.catalog.sources import Source
from hypnic.store.database.connections import Database

LOADER_THREADS = 2  # few, since a load briefly takes several times its model's size


class _Entry(NamedTuple):
    blob_id: str
    model: Model


class ModelCache:
    """Use it only from the event loop."""

    def __init__(self, database: Database, settings: Settings) -> None:
        _require_device(settings.api_device)
        self._database = database
        self._settings = settings
        capacity = settings.model_cache_bytes
        # Keyed by the model's or job's id, so that a checkpoint replaces the last. A model too large is kept alone.
        self._entries: LRUCache[str, _Entry] = LRUCache(capacity, lambda entry: min(entry.model.nbytes, capacity))
        self._loading: dict[str, asyncio.Task[Model]] = {}  # by blob id
        self._threads = ThreadPoolExecutor(LOADER_THREADS, "loader")

    def has(self, source: Source) -> bool:
        """Return whether a model is in memory, or being loaded."""
        return self._get(source) is not None or source.blob_id in self._loading

    async def load(self, source: Source) -> Model:
        """Return a model, from memory if it is there. Concurrent callers share one load."""
        model = self._get(source)
        if model is not None:
            return model
        if source.blob_id not in self._loading:
            self._loading[source.blob_id] = asyncio.create_task(self._add(source))
        return await asyncio.shield(self._loading[source.blob_id])

    def _get(self, source: Source) -> Model | None:
        entry = self._entries.get(source.id)
        return entry.model if entry and entry.blob_id == source.blob_id else None

    async def _add(self, source: Source) -> Model:
        try:
            model = await asyncio.get_running_loop().run_in_executor(self._threads, self._read, source.blob_id)
            self._entries[source.id] = _Entry(source.blob_id, model)
            return model
        finally:
            del self._loading[source.blob_id]

    def _read(self, blob_id: str) -> Model:
        device = self._settings.api_device
        _load_kernels(device)
        model = Model.from_bytes(blobs.read(self._database, blob_id), device, self._settings.api_precision)
        model.prepare_sample(1)  # a first request prepares the weights, which must not happen on the event loop
        return model


def _require_device(device: str) -> None:
    if device == "cpu":
        return
    gpus = torch.cuda.device_count()
    if torch.device(device).index >= gpus:
        raise Unavailable(f"The API cannot use {device}: torch sees {gpus} GPUs here.")


@cache
def _load_kernels(device: str) -> None:
    if device == "cpu":
        kernels_for(torch.device(device), "auto")
    gc.freeze()  # or each full collection would stop every thread for 0.1 s, to look through the compiler's objects
