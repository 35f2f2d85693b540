import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from hypnic.errors import Unavailable
from hypnic.migrations import schema
from hypnic.store.catalog import keys
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import Base
from tests.deployments import CLEAN_ENVIRONMENT, HYPNIC


def test_the_migrations_equal_the_tables(database):
    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []


def test_several_servers_may_migrate_at_once(settings):
    environment = CLEAN_ENVIRONMENT | {"HYPNIC_DATABASE_URL": settings.database_url or ""}
    racers = [subprocess.Popen([*HYPNIC, "migrate", "--home", settings.home], env=environment) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    with Database(settings).read() as session:
        assert keys.look_up(session, settings.admin_key_file.read_text().strip()).owner.is_admin
        assert session.scalar(text("SELECT count(*) FROM keys")) == 1


def test_servers_on_several_machines_may_migrate_at_once(postgres, tmp_path):
    environment = CLEAN_ENVIRONMENT | {"HYPNIC_DATABASE_URL": postgres.url(postgres.new_database())}
    racers = [subprocess.Popen([*HYPNIC, "migrate", "--home", tmp_path / home], env=environment) for home in "abc"]
    assert [racer.wait() for racer in racers] == [0, 0, 0]


def test_an_empty_database_asks_to_be_migrated(settings):
    with pytest.raises(Unavailable, match="hypnic migrate"):
        schema.require_current(Database(settings))


def test_a_database_from_a_later_release_is_left_alone(database):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="later Hypnic"):
        schema.upgrade(database)
