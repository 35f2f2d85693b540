"""The tables. Every change here needs a migration."""

import secrets
import time
from typing import Any, ClassVar

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    UniqueConstraint,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from hypnic.planning.kinds import AnyPlan
from hypnic.planning.plan import JobPlan
from hypnic.schemas.datasets import Reading
from hypnic.schemas.jobs import Environment, Failure, Fit, Job, Progress, Result, Status, Stop
from hypnic.schemas.keys import Scope
from hypnic.schemas.models import StoredModel
from hypnic.schemas.options import DeviceKind
from hypnic.spec.columns import AnyColumnSpec
from hypnic.spec.model import ModelSpec
from hypnic.spec.transform import Transform
from hypnic.store.database.clock import Now
from hypnic.store.database.documents import Document, LargeDocument, reply_from

PLAN = TypeAdapter[JobPlan](AnyPlan)


def new_id(prefix: str) -> str:
    """Return a new id. Ids sort by age, so an id also serves as a cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger,
        float: Double,
        dict[str, Any]: JSON,
        list[Any]: JSON,
        list[int]: JSON,
        **{
            names: Enum(names, native_enum=False, length=16, values_callable=lambda names: list(map(str, names)))
            for names in (DeviceKind, Scope, Status, Stop)
        },
        **{schema: Document(schema) for schema in (Environment, Failure, Fit, Progress, Reading)},
        Transform: LargeDocument(Transform),
    }


class Tally:
    """Counts of a user's jobs, kept up to date so that no limit, claim or scrape has to count rows."""

    # The jobs that have this status now.
    queued: Mapped[int] = mapped_column(default=0)
    running: Mapped[int] = mapped_column(default=0)
    paused: Mapped[int] = mapped_column(default=0)
    # How often each has ever happened.
    succeeded: Mapped[int] = mapped_column(default=0)
    failed: Mapped[int] = mapped_column(default=0)
    cancelled: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)

    def count(self, status: Status, change: int) -> None:
        setattr(self, status, getattr(self, status) + change)


class UserRow(Base, Tally):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("user"))
    name: Mapped[str] = mapped_column(unique=True)
    is_admin: Mapped[bool]
    weight: Mapped[float]
    max_queued: Mapped[int | None]
    max_running: Mapped[int | None]
    max_bytes: Mapped[int | None]
    device_seconds: Mapped[float] = mapped_column(default=0)  # of the attempts that have ended,
    charged_at: Mapped[float] = mapped_column(default=0)  # as they had decayed by this time

    @property
    def may_run_more(self) -> bool:
        return self.max_running is None or self.running < self.max_running


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    device: Mapped[str]
    kind: Mapped[DeviceKind]
    platform: Mapped[str]
    slots: Mapped[int]
    total_bytes: Mapped[int]
    free_bytes: Mapped[int]
    drained: Mapped[bool] = mapped_column(default=False)
    heartbeat_at: Mapped[float]
    lease_ends_at: Mapped[float]


class Owned(Base):
    """A row that belongs to a user."""

    __abstract__ = True
    noun: ClassVar[str]  # what a message calls it

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"), sort_order=-1)
    created_at: Mapped[float] = mapped_column(default=Now(), sort_order=-1)


class KeyRow(Owned):
    __tablename__ = "keys"
    noun = "key"

    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope]
    label: Mapped[str]
    owner: Mapped[UserRow] = relationship(lazy="joined", innerjoin=True)

    @property
    def user(self) -> str:
        return self.owner.name


class BlobRow(Base):
    __tablename__ = "blobs"
    __table_args__ = (Index(None, "owner_id", "size"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    size: Mapped[int]
    digest: Mapped[str] = mapped_column(index=True)
    expires_at: Mapped[float | None] = mapped_column(index=True)  # None once it is published


class ChunkRow(Base):
    __tablename__ = "chunks"

    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True)
    start: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class HasBlob:
    """Deleting the blob deletes the row that names it."""

    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id", ondelete="CASCADE"), index=True)


class DatasetRow(Owned, HasBlob):
    __tablename__ = "datasets"
    __table_args__ = (Index(None, "owner_id", "id"),)
    noun = "data set"

    name: Mapped[str]
    rows: Mapped[int]
    columns: Mapped[int]
    row_shape: Mapped[list[int]]
    column_names: Mapped[list[Any] | None]
    classes: Mapped[list[Any]]
    minimum: Mapped[float]
    maximum: Mapped[float]
    whole_numbers: Mapped[bool]
    kinds: Mapped[list[AnyColumnSpec]] = mapped_column(LargeDocument(list[AnyColumnSpec]), nullable=True)
    other_columns: Mapped[list[Any]] = mapped_column(nullable=True)
    missing_as: Mapped[list[Any]] = mapped_column(nullable=True)
    missing: Mapped[int] = mapped_column(server_default="0")
    density: Mapped[float | None]
    weighted: Mapped[bool] = mapped_column(server_default=false())
    min_category_rows: Mapped[int | None]
    reading: Mapped[Reading | None]


class HasSpec:
    """A `ModelSpec` in two columns. The transform has its own: it can take megabytes, and many rows have the same."""

    spec_fields: Mapped[dict[str, Any]] = mapped_column("spec")
    transform: Mapped[Transform]

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.spec_fields | {"transform": self.transform})

    @spec.setter
    def spec(self, spec: ModelSpec) -> None:
        self.spec_fields = spec.model_dump(mode="json", exclude={"transform"})
        self.transform = spec.transform


class ModelRow(Owned, HasBlob, HasSpec):
    __tablename__ = "models"
    __table_args__ = (Index(None, "owner_id", "id"), Index(None, "shared", "id"))
    noun = "model"

    # Where it comes from. These are history, not foreign keys: they outlive what they name.
    job: Mapped[str | None]
    dataset: Mapped[str | None]
    parent: Mapped[str | None]
    held_out: Mapped[float]  # the fraction of the data set that it was not trained on
    shared: Mapped[bool] = mapped_column(default=False)

    def describe(self, viewer_id: str) -> StoredModel:
        """Return the model as the API shows it to a user."""
        is_own = self.owner_id == viewer_id
        spec = self.spec if is_own else self.spec.private()
        fields = dict(spec) | {"architecture": spec.family, "own": is_own}
        return reply_from(StoredModel, self, fields)


class AliasRow(Owned):
    __tablename__ = "aliases"
    __table_args__ = (UniqueConstraint("owner_id", "name"),)
    noun = "alias"

    name: Mapped[str]
    model: Mapped[str] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), index=True)
    moved_at: Mapped[float]


class JobRow(Owned, HasSpec):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "owner_id", "id"),
        Index(None, "status", "id"),
        Index(None, "owner_id", "idempotency_key", unique=True),
    )
    noun = "job"

    plan_fields: Mapped[dict[str, Any]] = mapped_column("plan")  # all but the spec
    # What the plan reads, copied here so that a query can tell what unfinished jobs need.
    dataset: Mapped[str]
    other_dataset: Mapped[str | None]
    parent: Mapped[str | None]
    model: Mapped[str | None] = mapped_column(unique=True)  # the id of the one that it makes

    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str]
    digested_defaults: Mapped[dict[str, Any] | None]  # those in the digest of a job stored by Hypnic 0.1 or 0.2

    device: Mapped[DeviceKind]
    priority: Mapped[int]
    memory_bytes: Mapped[int]  # an estimate, raised if the job runs out
    storage_bytes: Mapped[int]  # an estimate of its checkpoints and model
    waits_for: Mapped[str | None] = mapped_column(index=True)  # the unfinished job that makes its parent
    platform: Mapped[str | None]  # that of its first worker
    starts_after: Mapped[float] = mapped_column(default=0)  # no worker claims it before this time,
    preempts_after: Mapped[float] = mapped_column(default=0)  # and no running job gives way to it before this

    status: Mapped[Status]
    stop: Mapped[Stop | None]
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)  # since the last checkpoint
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None] = mapped_column(index=True)

    # The latest attempt.
    worker_id: Mapped[str | None]
    device_share: Mapped[float] = mapped_column(default=0)
    claimed_at: Mapped[float] = mapped_column(default=0)
    lease_ends_at: Mapped[float | None]

    progress: Mapped[Progress] = mapped_column(default=Progress())
    environment: Mapped[Environment | None]
    result: Mapped[Result | None] = mapped_column(Document(Result))
    error: Mapped[Failure | None]
    last_event: Mapped[int] = mapped_column(default=0)

    @property
    def plan(self) -> JobPlan:
        # A later release may have added fields.
        return PLAN.validate_python(self.plan_fields | {"spec": self.spec}, extra="ignore")

    @plan.setter
    def plan(self, plan: JobPlan) -> None:
        self.plan_fields = plan.model_dump(mode="json", exclude={"spec"})
        self.spec = plan.spec
        self.dataset = plan.dataset
        self.other_dataset = plan.other_dataset
        self.parent = plan.parent

    @property
    def held_out(self) -> float:
        return self.plan.held_out

    def describe(self) -> Job:
        """Return the job as the API shows it, apart from why it waits."""
        plan = self.plan
        return reply_from(Job, self, {"kind": plan.kind, "hidden": plan.spec.hidden, "options": plan.options})


Index("ix_jobs_in_turn", JobRow.owner_id, JobRow.status, JobRow.priority.desc(), JobRow.id)

UNFINISHED = JobRow.status.in_([status for status in Status if not status.finished])


class OfJob(Base):
    """A row that is numbered within its job. It is written under the job's lock, so the ids commit in order."""

    __abstract__ = True

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True, sort_order=-1)
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class EventRow(OfJob):
    __tablename__ = "events"

    name: Mapped[str]
    data: Mapped[dict[str, Any]]


class MetricRow(OfJob):
    __tablename__ = "metrics"

    stage: Mapped[str]
    epoch: Mapped[int]
    training: Mapped[Fit]
    validation: Mapped[Fit | None]
    free_energy_gap: Mapped[float | None]
    rows_per_second: Mapped[float]


class CheckpointRow(OfJob, HasBlob):
    __tablename__ = "checkpoints"

    stage: Mapped[str]
    epoch: Mapped[int | None]
    ends_stage: Mapped[bool]
    created_at: Mapped[float] = mapped_column(default=Now())
