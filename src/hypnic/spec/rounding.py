"""Round numbers that stand in for a row's own, where a model must not keep that."""

import math

LIMITS = (0, 1, -1, 100)  # that quantities have by their nature, and that tell nothing of a row


def roundest(low: float, high: float) -> float:
    """Return a number with few digits from `low` to `high`. It says little about either."""
    if not low < high:
        return low
    if low <= 0 <= high:
        return 0
    middle = (low + high) / 2
    decimals = -math.ceil(math.log10(high - low)) - 1
    while not low <= round(middle, decimals) <= high:
        decimals += 1
    return round(middle, decimals)


def blurred_range(minimum: float, maximum: float) -> tuple[float, float]:
    """Return round numbers a little outside a range. They do not pass a natural limit."""
    reach = (maximum - minimum) / 6 or abs(maximum) / 2
    return -_above(-minimum, reach, [-limit for limit in LIMITS]) + 0, _above(maximum, reach, list(LIMITS))


def _above(number: float, reach: float, limits: list[int]) -> float:
    passed = [limit for limit in limits if number <= limit <= number + reach]
    return min(passed) if passed else roundest(number + reach / 20, number + reach)
