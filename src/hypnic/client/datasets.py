"""Uploading data."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hypnic.client import arrays
from hypnic.client.arrays import Rows
from hypnic.client.collection import Collection
from hypnic.client.connection import Ref, segment
from hypnic.errors import InvalidRequest
from hypnic.schemas.datasets import Dataset, DatasetDetails


class Datasets(Collection[Dataset]):
    _path, _item = "/datasets", Dataset

    def upload(
        self,
        rows: Rows,
        labels: "Rows | None" = None,
        *,
        weights: "Rows | None" = None,
        name: str | None = None,
        **reading: Any,
    ) -> DatasetDetails:
        """`reading` is any of `ReadingOptions`, such as `drop=["notes"]`. The result says how the file was read."""
        if isinstance(labels, str) and labels != "-" and not Path(labels).expanduser().exists():
            raise InvalidRequest(f"There is no file {labels!r}. If it is a column, give it as the label column.")
        if isinstance(kinds := reading.get("kinds"), Mapping):
            reading["kinds"] = [f"{column}:{kind}" for column, kind in kinds.items()]
        name = name or (Path(rows).name if isinstance(rows, str | os.PathLike) else type(rows).__name__)
        name = name.encode(errors="replace").decode()  # a file's name need not be UTF-8
        with ExitStack() as stack:
            parts = {"file": rows, "labels": labels, "weights": weights}
            files = {
                field: (name, stack.enter_context(arrays.as_file(part)))
                for field, part in parts.items()
                if part is not None
            }
            fields = {field: value for field, value in reading.items() if value is not None}
            return DatasetDetails(**self._connection.send("POST", self._path, files=files, data=fields).json())

    def get(self, id: Ref) -> DatasetDetails:
        return DatasetDetails(**self._connection.send("GET", f"{self._path}/{segment(id)}").json())
