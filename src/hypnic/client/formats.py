"""The calls that a model answers, and the formats of an answer. `hypnic --help` loads this, so it imports little."""

from pathlib import PurePath
from typing import Literal

Call = Literal["sample", "reconstruct", "impute", "encode", "classify", "score"]
Format = Literal["csv", "tsv", "parquet", "xlsx", "npy", "png", "fasta", "json"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "npy": "application/x-npy",
    "png": "image/png",
    "fasta": "text/x-fasta",
    "json": "application/json",
}
TEXT_FORMATS = ("csv", "tsv", "fasta", "json")


def format_of(path: PurePath) -> Format | None:
    """Return the format that a file's name ends in."""
    return next((format for format in MEDIA_TYPES if path.suffix.lower() == f".{format}"), None)
