"""Shared fixtures. Each imports what it needs, since the engine's tests must run without the service's packages."""

import os
import shutil

import pytest

from tests.servers import Postgres, Redis

os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # as a server does, since test processes share the cores too


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault test at full length: 200 jobs, 54 faults")
    parser.addoption("--fault-seed", type=int, default=0, help="the fault test's seed")


def pytest_collection_modifyitems(items):
    """Begin with the slowest tests, so that parallel runs end together."""
    items.sort(key=lambda item: item.path.name not in ("test_recovery.py", "test_processors.py"))


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture
def redis():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    from hypnic.settings import Settings

    postgres = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    return Settings(home=tmp_path, database_url=postgres and postgres.url(postgres.new_database()))


@pytest.fixture
def database(settings):
    from hypnic.migrations import schema
    from hypnic.store.database.connections import Database

    database = Database(settings)
    schema.upgrade(database)
    yield database
    database.engine.dispose()


@pytest.fixture
def lab(settings, database):
    from tests.lab import Lab

    return Lab(settings, database)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `hypnic up`, for the tests of its front ends."""
    from tests.deployments import embedded

    with embedded(tmp_path_factory.mktemp("user") / ".hypnic") as deployment:
        yield deployment
