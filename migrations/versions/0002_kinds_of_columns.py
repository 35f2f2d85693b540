"""A data set's kinds of columns, missing cells and weights, and how its file was read."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Nullable or with a default, since SQLite adds no other column to a table that has rows.
    op.add_column("datasets", sa.Column("kinds", sa.JSON(), nullable=True))
    op.add_column("datasets", sa.Column("other_columns", sa.JSON(), nullable=True))
    op.add_column("datasets", sa.Column("missing_as", sa.JSON(), nullable=True))
    op.add_column("datasets", sa.Column("missing", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("density", sa.Double(), nullable=True))
    op.add_column("datasets", sa.Column("weighted", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("datasets", sa.Column("reading", sa.JSON(), nullable=True))

    datasets = sa.Table("datasets", sa.MetaData(), autoload_with=op.get_bind())
    facts = datasets.c["id", "columns", "minimum", "maximum", "whole_numbers"]
    for id, columns, minimum, maximum, whole_numbers in op.get_bind().execute(sa.select(*facts)).all():
        run = {"count": columns} | _one_scale(minimum, maximum, whole_numbers)
        op.execute(datasets.update().where(datasets.c.id == id).values(kinds=[run], other_columns=[], missing_as=[]))


def _one_scale(minimum: float, maximum: float, whole_numbers: bool) -> dict[str, object]:
    """The scale that a job would have fitted when the data set was uploaded."""
    low, high = min(minimum, 0), max(maximum, 0)
    if low == 0 and high <= 1:
        return {"kind": "binary", "values": [0, 1]} if whole_numbers else {"kind": "intensity", "low": 0, "high": 1}
    if low == 0 and 128 <= high <= 255:
        high = 255
    if not 1e-36 < high - low < 1.2e38:  # no scale of float32 fits
        spread = {"mean": 0, "deviation": max(high - low, 1), "decimals": 60}
        return {"kind": "gaussian", "minimum": minimum, "maximum": maximum} | spread
    return {"kind": "intensity", "low": low, "high": high}
