"""Choosing a reply's media type from the `Accept` header, as RFC 9110 describes."""

import re
from contextlib import suppress
from functools import lru_cache

WEIGHT = re.compile(r";\s*q=([\d.]+)")


@lru_cache(256)
def acceptable(accept: str, offered: tuple[str, ...]) -> tuple[str, ...]:
    """Return those of the offered media types that the header allows, best first.

    A type takes the weight of the most specific range that matches it. Of equal weights the more specific range wins,
    then the one that is earlier in the header, and then the type that is offered first.
    """
    weights = _parse(accept or "*/*")
    ranks = {}
    for media_type in offered:
        ranges = [media_type, media_type.partition("/")[0] + "/*", "*/*"]
        match = next((each for each in ranges if each in weights), None)
        if match and weights[match] > 0:
            ranks[media_type] = (-weights[match], ranges.index(match), list(weights).index(match))
    return tuple(sorted(ranks, key=lambda media_type: ranks[media_type]))


def _parse(accept: str) -> dict[str, float]:
    """Return the weight of each media range in the header. A malformed weight counts as 1."""
    weights = {}
    for entry in accept.lower().split(","):
        media_range = entry.partition(";")[0].strip()
        weights[media_range] = 1.0
        given = WEIGHT.search(entry)
        if given:
            with suppress(ValueError):
                weights[media_range] = float(given[1])
    return weights
