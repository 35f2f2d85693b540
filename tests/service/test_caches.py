import asyncio
import threading

import numpy as np
import pytest
import safetensors.numpy

from hypnic.errors import NotFound, Unavailable
from hypnic.model import Model
from hypnic.schemas.users import UserRequest
from hypnic.service.serving.lookup_cache import LookupCache
from hypnic.service.serving.model_cache import ModelCache
from hypnic.store import blobs
from hypnic.store.catalog import users
from hypnic.store.catalog.sources import Source

TENSORS = {"weight": np.sin(np.arange(8)).reshape(4, 2), "visible_bias": np.zeros(4), "hidden_bias": np.zeros(2)}
FILE = safetensors.numpy.save({f"layers.0.{name}": tensor for name, tensor in TENSORS.items()})

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_a_lookup_is_read_once_unless_it_fails_or_is_cleared_even_while_under_way(database):
    reads, may_end = [], threading.Event()

    def find(_, name):
        reads.append(name)
        may_end.wait(60)
        if name == "absent":
            raise NotFound
        return name

    async def run():
        lookups = LookupCache(database)
        overtaken = asyncio.create_task(lookups.get(find, "a"))
        await asyncio.sleep(0)
        lookups.clear()
        may_end.set()
        await overtaken
        assert await asyncio.gather(*(lookups.get(find, "a") for _ in range(50))) == ["a"] * 50
        for _ in range(2):
            with pytest.raises(NotFound):
                await lookups.get(find, "absent")

    asyncio.run(run())
    assert reads == ["a", "a", "absent", "absent"]


@pytest.fixture
def source(database):
    """Stores FILE again each time."""
    with database.write() as session:
        owner = users.create(session, UserRequest(name="ada")).id

    def source(id):
        with blobs.publishing(database, owner, FILE) as (_, blob_id):
            return Source(id, None, blob_id, len(FILE))

    return source


def test_an_api_can_be_told_to_answer_in_float32(settings, database, source):
    cache = ModelCache(database, settings.model_copy(update={"api_precision": "float32"}))
    expected = Model.from_bytes(FILE, precision="float32").reconstruct(np.eye(4))
    np.testing.assert_array_equal(asyncio.run(cache.load(source("a"))).reconstruct(np.eye(4)), expected)


def test_the_model_cache_keeps_the_latest_that_fit_and_one_checkpoint_of_a_job(settings, database, source):
    async def kept(sources, most):
        cache = ModelCache(database, settings.model_copy(update={"model_cache_bytes": most}))
        for each in sources:
            model, same = await asyncio.gather(cache.load(each), cache.load(each))
            assert model is same
        return [cache.has(each) for each in sources], model.nbytes

    sources = [source(id) for id in ("a", "b", "job", "job")]
    alone, size = asyncio.run(kept(sources, 1))
    assert alone == [False, False, False, True]
    assert asyncio.run(kept(sources, 2 * size))[0] == [False, True, False, True]


def test_an_api_does_not_start_on_a_gpu_that_is_not_there(settings, database):
    with pytest.raises(Unavailable, match="cannot use cuda:99"):
        ModelCache(database, settings.model_copy(update={"api_device": "cuda:99"}))
