"""A job's plan and a model's spec, each as one document; and the transforms of Hypnic 0.1 in the later shape."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ROWS_AT_ONCE = 100  # the transform of wide data takes megabytes

# Hypnic 0.1 and 0.2 hashed a request with these defaults filled in, in this order. A hash cannot be made again
# without its request, so a job that has an idempotency key keeps the defaults beside it.
EVERY_JOB = {"dataset": None, "device": "any", "priority": 0}
TRAINING = EVERY_JOB | dict.fromkeys(["epochs", "batch_size", "learning_rate", "momentum", "weight_decay"])
TRAINING |= dict.fromkeys(["precision", "validation", "keep", "patience", "seed"])
GENERATIVE = TRAINING | dict.fromkeys(["sampler", "gibbs_steps", "centering"])
EVALUATION = {"model": None, "enumerate": True, "chains": 100, "steps": 20_000}
REQUEST_DEFAULTS: dict[str, dict[str, Any]] = {
    "pretrain": GENERATIVE | {"hidden": None, "model": None, "use_labels": True},
    "wake-sleep": GENERATIVE | dict.fromkeys(["model", "hidden", "samples"]),
    "finetune": TRAINING | dict.fromkeys(["model", "dropout", "input_dropout"]),
    "evaluate": EVERY_JOB | EVALUATION | dict.fromkeys(["samples", "draws", "seed"]),
}


def upgrade() -> None:
    # Columns are renamed and dropped in place. SQLite cannot add one that is NOT NULL, and copying a table
    # would delete the rows that refer to it.
    op.alter_column("models", "hidden", new_column_name="spec")
    op.alter_column("jobs", "hidden", new_column_name="spec")
    op.alter_column("jobs", "options", new_column_name="plan")
    op.add_column("jobs", sa.Column("other_dataset", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("digested_defaults", sa.JSON(), nullable=True))

    _rewrite("models", _model_columns)
    _rewrite("jobs", _job_columns)

    for column in ("architecture", "label_group", "finetuned"):
        op.drop_column("models", column)
        op.drop_column("jobs", column)
    op.drop_column("jobs", "kind")


def _rewrite(table_name: str, new_columns: Callable[[sa.Row[Any]], dict[str, Any]]) -> None:
    """Update every row of a table with the columns that `new_columns` returns for it."""
    connection = op.get_bind()
    table = sa.Table(table_name, sa.MetaData(), autoload_with=connection)
    query = sa.select(table).order_by(table.c.id).limit(ROWS_AT_ONCE)
    update = table.update().where(table.c.id == sa.bindparam("row_id"))
    rows = connection.execute(query).all()
    while rows:
        connection.execute(update, [new_columns(row) | {"row_id": row.id} for row in rows])
        rows = connection.execute(query.where(table.c.id > rows[-1].id)).all()


def _model_columns(row: sa.Row[Any]) -> dict[str, Any]:
    spec = {
        "family": row.architecture,
        "hidden": row.spec,
        "hidden_kind": "bernoulli",
        "label_group": row.label_group,
        "finetuned": row.finetuned,
    }
    return {"spec": spec, "transform": _with_kinds(row.transform)}


def _job_columns(row: sa.Row[Any]) -> dict[str, Any]:
    options = row.plan
    other_dataset = options.get("validation", options.get("training"))
    return _model_columns(row) | {
        "plan": {"kind": row.kind, "dataset": row.dataset, "parent": row.parent, "options": options},
        "other_dataset": other_dataset if isinstance(other_dataset, str) else None,
        "digested_defaults": _digested_defaults(row.kind, options) if row.idempotency_key else None,
    }


def _digested_defaults(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    defaults = dict(REQUEST_DEFAULTS[kind])
    if "draws" not in options:  # 0.1 had no such option
        defaults.pop("draws", None)
    return defaults


def _with_kinds(transform: dict[str, Any]) -> dict[str, Any]:
    """Return a transform with `kinds`. Those of 0.1 have one scale for all columns in its place."""
    if "kinds" in transform:
        return transform
    low = transform["low"]
    high = transform["high"]
    if low == 0 and high == 1 and transform["whole_numbers"]:
        run = {"kind": "binary", "values": [0, 1]}
    else:
        run = {"kind": "intensity", "low": low, "high": high}
    return transform | {"kinds": [run | {"count": transform["columns"]}], "other_columns": [], "missing_as": []}
