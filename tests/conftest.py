"""Shared fixtures. Each imports what it needs, since the engine's tests must run without the service's packages."""

import shutil

import pytest

from tests.servers import Postgres, Redis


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
    from hypnic.store.database import Database

    database = Database(settings)
    schema.upgrade(database)
    yield database
    database.engine.dispose()
