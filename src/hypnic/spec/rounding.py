"""Round numbers that stand in for a row's own, where a model must not keep that."""

import math

LIMITS = (0, 1, -1, 100)  # that quantities have by their nature, and that tell nothing of a row


def roundest(low: float, high: float) -> float:
    """Return a number with few digits from `low` to `high`. It says little about either."""
    if not low < high:
        return low
    if low <= 0 <= high:
        return 0
    middle = float(low + high) / 2  # NumPy's own floats do not round exactly
    decimals = -math.ceil(math.log10(high - low)) - 1
    while not low <= round(middle, decimals) <= high:
        decimals += 1
    return round(middle, decimals)


def widened(minimum: float, maximum: float) -> tuple[float, float]:
    """Return round numbers a little outside a range. They do not pass a natural limit."""
    reach = (maximum - minimum) / 6 or abs(maximum) / 2
    return _beyond(minimum, -reach), _beyond(maximum, reach)


def narrowed(minimum: float, maximum: float) -> tuple[float, float]:
    """Return round numbers a little inside a range. An end that is a natural limit stays."""
    reach = (maximum - minimum) / 20
    low = _beyond(minimum, min(reach, abs(minimum) / 10))
    high = _beyond(maximum, -min(reach, abs(maximum) / 10))
    return low, high


def _beyond(number: float, reach: float) -> float:
    """Return a round number up to `reach` from the number, which may be negative, or the first limit on the way."""
    low, high = sorted([number, number + reach])
    passed = [limit for limit in LIMITS if low <= limit <= high]
    if passed:
        return min(passed, key=lambda limit: abs(limit - number))
    return roundest(*sorted([number + reach / 10, number + reach]))
