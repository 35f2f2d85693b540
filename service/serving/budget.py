"""Sharing something scarce between users' calls in progress, by refusing what does not fit.

A user may hold no more than would be left free, so one alone gets half. Their oldest call may go past that, or a flood
of calls that all grow later would crowd each other out, and none would finish. Some room is always left for a newcomer.
"""

from typing import Self

from hypnic.errors import Overloaded, TooManyRequests

LARGEST = 0.4  # of the whole, the most that a call counts for: so any within the stated limits fits on a quiet server
OLDEST = 0.9  # of what is free, the most that a user's oldest call may take


class _Holdings:
    def __init__(self) -> None:
        self.size = 0
        self.claims: dict[Claim, None] = {}  # oldest first


class Budget:
    def __init__(self, size: int, noun: str) -> None:
        self.noun, self.free, self.largest = noun, size, int(size * LARGEST)
        self.users: dict[str, _Holdings] = {}


class Claim:
    """One call's part of a budget, for the length of its `with`. Only the event loop may use it."""

    def __init__(self, budget: Budget, user: str) -> None:
        self._budget, self._user, self._size = budget, user, 0

    def __enter__(self) -> Self:
        self._held = self._budget.users.setdefault(self._user, _Holdings())
        self._held.claims[self] = None
        return self

    def __exit__(self, *_: object) -> None:
        self._add(-self._size)
        del self._held.claims[self]
        if not self._held.claims:
            del self._budget.users[self._user]

    def grow_to(self, size: int) -> None:
        budget = self._budget
        if (more := min(size, budget.largest) - self._size) <= 0:
            return
        if next(iter(self._held.claims)) is not self:
            if self._held.size + more > budget.free - more:
                raise TooManyRequests(f"Your calls in progress have your whole share of the {budget.noun}.")
        elif more > OLDEST * budget.free:
            raise Overloaded(f"Calls in progress have left too little of the {budget.noun} for this one.")
        self._add(more)

    def _add(self, size: int) -> None:
        self._size += size
        self._held.size += size
        self._budget.free -= size
