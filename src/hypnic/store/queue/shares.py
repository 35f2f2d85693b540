"""Fair share: the device time that each user has had lately, for their weight."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Status
from hypnic.store.database import clock
from hypnic.store.database.tables import JobRow, UserRow

HALF_LIFE_SECONDS = 3600
MEAN_LIFE = HALF_LIFE_SECONDS / math.log(2)


@dataclass
class Share:
    user: UserRow
    device_seconds: float  # decayed, with the running jobs' so far
    devices: float = 0  # held now: a slot of two is half a device

    def served(self, horizon: float, more_devices: float = 0) -> float:
        """Return how well served the user will be in `horizon` seconds. The lowest goes first.

        Looking ahead spreads several free workers over several users, and stops near equals from trading places.
        """
        return (self.device_seconds + (self.devices + more_devices) * horizon) / self.user.weight


def of(session: Session, users: Iterable[UserRow]) -> dict[str, Share]:
    """Return each user's share by their id, counting the time that their running jobs have had so far."""
    now = clock.now(session)
    shares = {user.id: Share(user, _charged(user, now)) for user in users}
    running = select(JobRow.owner_id, JobRow.device_share, JobRow.claimed_at).where(JobRow.status == Status.RUNNING)
    for owner_id, devices, since in session.execute(running):
        share = shares.get(owner_id)
        if share:
            share.device_seconds += devices * _decayed_span(now - since)
            share.devices += devices
    return shares


def of_busy_users(session: Session) -> dict[str, Share]:
    """Return the shares of the users who have queued or running jobs."""
    busy = select(UserRow).where(UserRow.queued + UserRow.running > 0).order_by(UserRow.id)
    return of(session, session.scalars(busy))


def charge(owner: UserRow, job: JobRow, now: float) -> None:
    """Add the attempt that ends now to its owner's device time."""
    owner.device_seconds = _charged(owner, now) + job.device_share * _decayed_span(now - job.claimed_at)
    owner.charged_at = now


def _charged(user: UserRow, now: float) -> float:
    """Return the device time of the user's ended attempts, as it has decayed by now."""
    age = max(now - user.charged_at, 0)
    return user.device_seconds * math.exp(-age / MEAN_LIFE)


def _decayed_span(seconds: float) -> float:
    """Return what the last `seconds` count for: the integral of exp(−age / MEAN_LIFE)."""
    return -MEAN_LIFE * math.expm1(-max(seconds, 0) / MEAN_LIFE)
