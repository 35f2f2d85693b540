"""Uploading data."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hypnic.client import arrays
from hypnic.client.arrays import Rows
from hypnic.client.collection import Collection
from hypnic.client.connection import segment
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

    def get(self, id: str) -> DatasetDetails:
        return DatasetDetails(**self._connection.send("GET", f"{self._path}/{segment(id)}").json())
