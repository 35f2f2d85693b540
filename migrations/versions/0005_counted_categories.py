"""How many of a data set's rows must hold a category. It is null for those whose categories are yet to be counted."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("min_category_rows", sa.BigInteger(), nullable=True))
