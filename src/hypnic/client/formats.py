"""The calls that a model answers, and the formats of an answer. `hypnic --help` loads this, so it imports nothing."""

from typing import Literal

Call = Literal["sample", "reconstruct", "impute", "encode", "classify", "score"]
Format = Literal["csv", "npy", "png", "fasta", "json"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "npy": "application/x-npy",
    "png": "image/png",
    "fasta": "text/x-fasta",
    "json": "application/json",
}
