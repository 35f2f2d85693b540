"""Sharing something scarce between users' calls in progress, by refusing what does not fit."""

from typing import Self

from hypnic.errors import Overloaded, TooManyRequests

LARGEST_CLAIM = 0.4  # of the whole: so that any call within the stated limits fits on a quiet server


class Budget:
    """No user may hold more than would be left free. So one alone gets half, and a newcomer always finds some room."""

    def __init__(self, size: int, noun: str) -> None:
        self.noun, self.free, self.largest = noun, size, int(size * LARGEST_CLAIM)
        self.held: dict[str, int] = {}


class Claim:
    """One call's part of a budget, until the end of its `with`. Only the event loop may use it."""

    def __init__(self, budget: Budget, user: str) -> None:
        self._budget, self._user, self._size = budget, user, 0

    def add(self, size: int) -> None:
        budget = self._budget
        size, held = min(size, budget.largest - self._size), budget.held.get(self._user, 0)
        if size and held + size > budget.free - size:
            if held > self._size:
                raise TooManyRequests(f"Your calls in progress have your whole share of the {budget.noun}.")
            raise Overloaded(f"Other users' calls have left too little of the {budget.noun} for this one.")
        self._change(size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._change(-self._size)

    def _change(self, size: int) -> None:
        self._size += size
        self._budget.free -= size
        if held := self._budget.held.pop(self._user, 0) + size:
            self._budget.held[self._user] = held
