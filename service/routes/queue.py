from sqlalchemy import case, select
from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Status
from hypnic.schemas.overviews import Queue, UserShare
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.store.catalog.access import owned
from hypnic.store.database.tables import UNFINISHED, JobRow, UserRow
from hypnic.store.queue import shares, waiting

router = keyed_router("queue", tag="jobs")

JOBS_SHOWN = 100
LISTED_FIRST = case((JobRow.status == Status.RUNNING, 0), (JobRow.status == Status.QUEUED, 1), else_=2)


@router.get("")
def get_queue(caller: Caller, server: Server) -> Queue:
    """Your unfinished jobs, and how the devices' time has been shared."""
    query = owned(JobRow, caller.id).where(UNFINISHED).order_by(LISTED_FIRST, JobRow.priority.desc(), JobRow.id)
    with server.database.read() as session:
        jobs = waiting.describe(session, server.settings, session.scalars(query.limit(JOBS_SHOWN)).all())
        return Queue(jobs=jobs, shares=_shares(session, caller))


def _shares(session: Session, caller: UserRow) -> list[UserShare]:
    everyone = {
        id: UserShare.model_validate(
            vars(share.user) | {"user": share.user.name, "device_seconds": share.device_seconds}
        )
        for id, share in shares.of(session, session.scalars(select(UserRow).order_by(UserRow.name))).items()
    }
    own = everyone.pop(caller.id)
    others = [share for share in everyone.values() if share.running or share.queued or share.device_seconds >= 1]
    if others and not caller.is_admin:
        sums = {name: sum(getattr(share, name) for share in others) for name in vars(own) if name != "user"}
        others = [UserShare(user=None, **sums)]
    return [own, *others]
