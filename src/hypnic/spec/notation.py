"""How a file writes a column's numbers or dates. `hypnic.data.notation` reads and writes them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from hypnic.spec.base import Record

DateOrder = Literal["dmy", "mdy", "ymd"]
Unit = Annotated[str, Field(max_length=30, pattern=r"^[^\x00-\x1f]*$")]


class AmountNotation(Record):
    """Such as $1,200.50, 7.5% and 1 200,5 kg."""

    model_config = ConfigDict(frozen=True)

    prefix: Unit = ""
    suffix: Unit = ""
    thousands: Literal["", ",", ".", " ", "\u00a0", "\u202f", "'", "’"] = ""
    decimal: Literal[".", ","] = "."
    decimals: Annotated[int, Field(ge=0, le=20)] | None = None
    """How many every cell has, or null if each has as few as it needs."""
    negative: Literal["-$1", "$-1", "($1)", "$(1)", "$1-"] = "-$1"
    """How minus one would be written, if the prefix were $."""

    @property
    def has_unit(self) -> bool:
        return bool(self.prefix or self.suffix)

    @property
    def is_plain(self) -> bool:
        """Whether it adds nothing to a number, so that replies can hold numbers and not text."""
        return not self.has_unit and not self.thousands and self.negative == "-$1"


class DateNotation(Record):
    """Such as 2024-01-31, 1/31/24 2:05 PM and 14:05."""

    model_config = ConfigDict(frozen=True)

    pattern: str = Field(default="%Y-%m-%d", max_length=100, pattern=r"^([^%\x00]|%-?[dmHI]|%\^?[bB]|%[YyaAMSpP])+$")
    """As strftime takes it. `%-d` has no leading zero, and `%^b` is in capitals."""
    decimals: int = Field(default=0, ge=0, le=9)
    """Of the seconds."""
    order: DateOrder | None = None
    """Of the parts of a date such as 01/02/03, if the column has such dates."""
    utc_offset: Annotated[int, Field(gt=-1440, lt=1440)] | None = None
    """In minutes, if the pattern ends with a time zone. Times in other zones are converted to it."""

    @property
    def has_day(self) -> bool:
        return "%y" in self.pattern.lower()

    @property
    def has_time(self) -> bool:
        return "%M" in self.pattern
