"""The models served most recently, kept in memory. A model never changes, so none goes stale."""

import threading

from cachetools import LRUCache, cached

from hypnic.model import Model
from hypnic.store import blobs
from hypnic.store.database import Database


class ModelCache:
    def __init__(self, database: Database, max_bytes: int) -> None:
        # With a condition, requests that arrive together for a cold model wait for one load.
        @cached(LRUCache(max_bytes, getsizeof=_size), condition=threading.Condition())
        def load(blob_id: str) -> Model:
            return Model.from_bytes(blobs.read(database, blob_id))

        self.load = load


def _size(model: Model) -> int:
    return sum(tensor.nbytes for tensor in model.parts.tensors().values())
