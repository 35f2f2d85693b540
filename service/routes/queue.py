"""A user's view of the queue."""

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Status
from hypnic.schemas.overviews import Queue, UserShare
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.store.catalog.access import owned
from hypnic.store.database.documents import reply_from
from hypnic.store.database.tables import UNFINISHED, JobRow, UserRow
from hypnic.store.queue import shares, waiting

router = keyed_router("queue", tag="jobs")

JOBS_SHOWN = 100
LISTED_FIRST = case((JobRow.status == Status.RUNNING, 0), (JobRow.status == Status.QUEUED, 1), else_=2)


@router.get("")
def get_queue(caller: Caller, server: Server) -> Queue:
    """Your unfinished jobs, and how the devices' time has been shared."""
    unfinished = owned(JobRow, caller.id).where(UNFINISHED)
    query = unfinished.order_by(LISTED_FIRST, JobRow.priority.desc(), JobRow.id).limit(JOBS_SHOWN)
    with server.database.read() as session:
        jobs = waiting.describe(session, server.settings, session.scalars(query).all())
        return Queue(jobs=jobs, shares=_shares(session, caller))


def _shares(session: Session, caller: UserRow) -> list[UserShare]:
    """Return the caller's share and then the other active users'. For all but the admin, those are summed."""
    everyone = shares.of(session, session.scalars(select(UserRow).order_by(UserRow.name)))
    own = _describe(everyone.pop(caller.id))
    others = [_describe(share) for share in everyone.values()]
    others = [share for share in others if share.running or share.queued or share.device_seconds >= 1]
    if others and not caller.is_admin:
        return [own, _total(others)]
    return [own, *others]


def _describe(share: shares.Share) -> UserShare:
    return reply_from(UserShare, share.user, {"user": share.user.name, "device_seconds": share.device_seconds})


def _total(users: list[UserShare]) -> UserShare:
    return UserShare(
        user=None,
        weight=sum(share.weight for share in users),
        running=sum(share.running for share in users),
        queued=sum(share.queued for share in users),
        device_seconds=sum(share.device_seconds for share in users),
    )
