"""Sharing a scarce resource, such as memory, between users' calls by refusing those that do not fit.

A user may hold no more than would be left free, so one alone gets half. Their oldest call may go past that: otherwise a
flood of calls that all grow later would crowd each other out, and none would finish. Some room always stays free for a
newcomer.
"""

from dataclasses import dataclass, field
from typing import Self

from hypnic.errors import Overloaded, TooManyRequests

MAX_CALL_SHARE = 0.4  # of the whole. No call counts for more, so any within the stated limits fits on a quiet server
OLDEST_CALL_SHARE = 0.9  # of what is free, the most that a user's oldest call may take


@dataclass
class _Usage:
    """What one user holds."""

    size: int = 0
    reservations: dict["Reservation", None] = field(default_factory=dict)  # an ordered set, oldest first


class Budget:
    """An amount of one resource. Use it only from the event loop."""

    def __init__(self, size: int, resource: str) -> None:
        self.resource = resource  # its name in refusals
        self.free = size
        self.max_reservation = int(size * MAX_CALL_SHARE)
        self.users: dict[str, _Usage] = {}

    def reserve(self, user_id: str) -> "Reservation":
        """Return an empty reservation, to be used in a `with` block and grown there."""
        return Reservation(self, user_id)


class Reservation:
    """One call's part of a budget, which is given back when its `with` block ends."""

    def __init__(self, budget: Budget, user_id: str) -> None:
        self._budget = budget
        self._user_id = user_id
        self._size = 0

    def __enter__(self) -> Self:
        self._usage = self._budget.users.setdefault(self._user_id, _Usage())
        self._usage.reservations[self] = None
        return self

    def __exit__(self, *_: object) -> None:
        self._add(-self._size)
        del self._usage.reservations[self]
        if not self._usage.reservations:
            del self._budget.users[self._user_id]

    def grow_to(self, size: int) -> None:
        """Hold at least `size`, or raise `TooManyRequests` or `Overloaded`."""
        budget = self._budget
        extra = min(size, budget.max_reservation) - self._size
        if extra <= 0:
            return
        oldest = next(iter(self._usage.reservations))
        if self is oldest:
            if extra > OLDEST_CALL_SHARE * budget.free:
                raise Overloaded(f"Calls in progress have left too little of the {budget.resource} for this one.")
        elif self._usage.size + extra > budget.free - extra:
            raise TooManyRequests(f"Your calls in progress have your whole share of the {budget.resource}.")
        self._add(extra)

    def _add(self, size: int) -> None:
        self._size += size
        self._usage.size += size
        self._budget.free -= size
