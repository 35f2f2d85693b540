"""What a job leaves behind as it runs: events, metrics and checkpoints. Writers hold the job's lock."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Environment, Metric
from hypnic.store import blobs
from hypnic.store.database.tables import CheckpointRow, EventRow, JobRow, MetricRow


def add_event(session: Session, job: JobRow, name: str, data: dict[str, Any]) -> None:
    job.last_event += 1
    session.add(EventRow(job_id=job.id, id=job.last_event, name=name, data=data))


def record_environment(session: Session, job: JobRow, environment: Environment) -> None:
    """Store where the job runs. A change is an event, since the job then differs in rounding from an unbroken run."""
    if job.environment not in (None, environment):
        add_event(session, job, "environment", environment.model_dump())
    job.environment = environment


def add_metrics(session: Session, job: JobRow, metrics: Iterable[Metric]) -> None:
    """Add the metrics that are not yet stored. Some may be: a commit that loses its reply is tried again."""
    last_stored = session.scalar(select(func.max(MetricRow.id)).where(MetricRow.job_id == job.id)) or 0
    for metric in metrics:
        if metric.id > last_stored:
            session.add(MetricRow(job_id=job.id, **dict(metric)))
            add_event(session, job, "metric", metric.model_dump())


def metric(session: Session, job_id: str, id: int) -> Metric:
    return Metric.model_validate(session.get_one(MetricRow, (job_id, id)))


def add_checkpoint(
    session: Session, job: JobRow, blob_id: str, stage: str, epoch: int | None, ends_stage: bool
) -> None:
    """Add a checkpoint, and remove the earlier ones that do not end a stage."""
    remove_checkpoints(session, job.id, keep_stage_ends=True)
    fields = {"id": job.last_event + 1, "stage": stage, "epoch": epoch, "ends_stage": ends_stage}
    session.add(CheckpointRow(job_id=job.id, blob_id=blob_id, **fields))
    add_event(session, job, "checkpoint", fields)
    job.crashes = 0


def last_checkpoint(session: Session, job_id: str) -> CheckpointRow | None:
    checkpoints = select(CheckpointRow).where(CheckpointRow.job_id == job_id)
    return session.scalar(checkpoints.order_by(CheckpointRow.id.desc()).limit(1))


def remove_checkpoints(session: Session, job_id: str, *, keep_stage_ends: bool = False) -> None:
    """Delete a job's checkpoints, and then their content."""
    rows = delete(CheckpointRow).where(CheckpointRow.job_id == job_id)
    if keep_stage_ends:
        rows = rows.where(~CheckpointRow.ends_stage)
    for blob_id in session.scalars(rows.returning(CheckpointRow.blob_id)).all():
        blobs.remove(session, blob_id)
