"""Alembic's entry point. `hypnic.migrations.schema` hands it a connection."""

from alembic import context

from hypnic.store.database.tables import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True)
context.run_migrations()
