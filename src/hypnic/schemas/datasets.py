"""Data sets, and the options and the report of reading their files."""

import codecs
import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hypnic.schemas.base import Reply, Request
from hypnic.spec.column_base import MIN_ROWS
from hypnic.spec.layout import Profile
from hypnic.spec.notation import DateOrder

# Python's codecs for files of text, by their canonical names. Its others, such as idna and zlib, are for other things.
_TEXT_CODECS = re.compile(r"utf-(8|16|32).*|ascii|(cp|iso8859|iso2022|mac|koi8|shift_jis|euc|gb|big5|tis).*")


def _check_encoding(name: str) -> str:
    with suppress(LookupError):
        codec = codecs.lookup(name).name
        if _TEXT_CODECS.fullmatch(codec):
            return codec
    raise ValueError("this is no encoding of text. Give one such as utf-16, windows-1252, windows-1250 or shift_jis")


Spellings = Annotated[list[Annotated[str, Field(max_length=100, pattern=r"^[^\x00]*$")]], Field(max_length=100)]


class Dataset(Profile, Reply):
    id: str
    name: str
    created_at: datetime


class ReadingOptions(Request):
    """A column is given by its name, or by its position: 0 is the first and -1 the last."""

    label_column: str | None = None
    """The column that holds the labels. By default, one named `label`, `labels`, `class` or `target`."""
    weight_column: str | None = None
    """The column that says how much each row counts."""
    columns: list[str] = Field(default_factory=list)
    """Learn only these: `age,height`, or a range such as `2..806`."""
    drop: list[str] = Field(default_factory=list)
    """Leave these out."""
    kinds: list[str] = Field(default_factory=list)
    """Such as `age:gaussian,floor:categorical`. A kind alone is for every column."""
    missing: Spellings = Field(default_factory=list)
    """What stands for a missing cell besides the usual spellings, such as `-999`."""
    not_missing: Spellings = Field(default_factory=list)
    """Those of the usual spellings that are values in this file, such as `NA` for Namibia."""
    min_category_rows: Annotated[int, Field(ge=1, le=MIN_ROWS)] = MIN_ROWS
    """How many rows must hold a category for a model to keep it. Lower it only if rare ones are no secret."""
    header: bool | None = None
    skip_lines: Annotated[int, Field(ge=0, le=10**6)] | None = None
    """How many lines stand above the table."""
    separator: Annotated[str, Field(pattern=r"^([\t !#-/:-@\\^_|~]|tab|space)$")] | None = None
    """One character, `tab` or `space`."""
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    """Of the day, the month and the year in dates such as 01/02/2024, where the file does not show it."""
    encoding: Annotated[str, Field(pattern=r"^[\w -]{1,30}$"), AfterValidator(_check_encoding)] = "utf-8"
    """Of a file of text, such as `utf-16`, `windows-1252` or `shift_jis`."""
    sheet: Annotated[str, Field(max_length=255)] | None = None
    """The sheet of a workbook. By default, the first that is not empty."""
    variable: str | None = None
    """The array of an npz or MATLAB file that holds the rows."""
    label_variable: str | None = None
    """The array of an npz or MATLAB file that holds the labels."""
    transpose: bool = False
    """Whether an array's last axis counts its rows, as is usual in MATLAB."""


class LeftOut(Reply):
    column: str | int
    """Its name, or its position if the file has no header."""
    reason: str


class Reading(Reply):
    """How a file was read. What does not apply to its format is null."""

    format: Literal["csv", "xlsx", "parquet", "npy", "npz", "sparse npz", "idx", "mat", "fasta"]
    gzipped: bool = False
    header: bool | None = None
    skip_lines: int | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    variable: str | None = None
    label_variable: str | None = None
    label_column: str | int | None = None
    weight_column: str | int | None = None
    left_out: list[LeftOut] = Field(default_factory=list)
    """The first hundred; `other_columns` names them all."""
    notes: list[str] = Field(default_factory=list)


class DatasetDetails(Dataset):
    reading: Reading | None
    """Null if it was uploaded to Hypnic 0.1."""
