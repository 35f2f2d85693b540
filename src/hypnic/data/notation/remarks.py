"""Words among numbers or dates, such as `unknown` and `<0.3`. Each is stored as a number past all others."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

from hypnic.data.spelling import plain

FIRST_CELL = 2.0**120  # about 1.3e36
MAX_REMARKS = 50  # different ones in a column
MAX_LENGTH = 100
# A limit or a range. Other text with a digit in it is more likely a number in another notation, or a slip.
_BOUND = re.compile(r"[<>≤≥].*|\D?[\d.,]+ ?\+\D*|\D?\d[\d.,]* ?(-|–|to) ?\D?\d[\d.,]*\D*")


def is_remark(text: str) -> bool:
    has_digit = any(map(str.isdigit, text))
    return len(text) <= MAX_LENGTH and "\0" not in text and (not has_digit or _BOUND.fullmatch(text) is not None)


def cell_of(remark: str) -> float:
    """Return a remark's cell. It depends on the text alone, so data sets, models and requests all agree on it."""
    checksum = zlib.crc32(plain(remark).casefold().encode(errors="replace"))
    return FIRST_CELL * (1 + checksum / 2**32)


def without_remarks(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the cells with NaN in place of remarks."""
    return np.where(np.abs(cells) < FIRST_CELL, cells, np.nan)
