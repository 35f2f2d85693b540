"""Aliases of models."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "aliases",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("owner_id", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("moved_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_aliases"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_aliases_owner_id"),
        sa.ForeignKeyConstraint(["model"], ["models.id"], name="fk_aliases_model", ondelete="CASCADE"),
        sa.UniqueConstraint("owner_id", "name", name="uq_aliases_owner_id_name"),
    )
    op.create_index("ix_aliases_model", "aliases", ["model"])
