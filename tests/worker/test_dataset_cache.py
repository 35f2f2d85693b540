import os

from hypnic.store import blobs
from hypnic.worker.trainer.dataset_cache import DatasetCache


def test_it_drops_deleted_data_and_the_least_recently_used_past_its_limit(lab, settings, database):
    cache = DatasetCache(settings.model_copy(update={"dataset_cache_bytes": 25}), database)
    ids = [lab.store(bytes([number]) * 10) for number in range(4)]
    paths = [cache.fetch(blob_id) for blob_id in ids]
    for age, path in enumerate(paths):
        os.utime(path, (age, age))
    assert cache.fetch(ids[0]).read_bytes() == bytes(10)
    with database.write() as session:
        blobs.remove(session, ids[1])
    cache.prune()
    assert [path.exists() for path in paths] == [True, False, False, True]
