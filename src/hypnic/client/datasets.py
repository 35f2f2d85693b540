"""Uploading data."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from hypnic.client import files
from hypnic.client.collection import Collection
from hypnic.client.ids import Ref, path_segment
from hypnic.client.replies import parse
from hypnic.errors import InvalidRequest
from hypnic.schemas.datasets import Dataset, DatasetDetails

if TYPE_CHECKING:
    from hypnic.client.arrays import Rows


class Datasets(Collection[Dataset]):
    _path = "/datasets"
    _schema = Dataset

    def upload(
        self,
        rows: "Rows",
        labels: "Rows | None" = None,
        *,
        weights: "Rows | None" = None,
        name: str | None = None,
        **options: Any,
    ) -> DatasetDetails:
        """Upload rows as a data set. `options` say how to read them, such as `drop=["notes"]`."""
        if isinstance(labels, str) and labels != "-" and not Path(labels).expanduser().exists():
            raise InvalidRequest(f"There is no file {labels!r}. If it is a column, give it as the label column.")

        form = {option: value for option, value in options.items() if value is not None}
        if isinstance(form.get("kinds"), Mapping):
            form["kinds"] = [f"{column}:{kind}" for column, kind in form["kinds"].items()]

        name = name or _default_name(rows)
        name = name.encode(errors="replace").decode()  # a file's name need not be UTF-8
        with ExitStack() as stack:
            parts = {}
            for field, content in {"file": rows, "labels": labels, "weights": weights}.items():
                if content is not None:
                    parts[field] = (name, stack.enter_context(_as_file(content)))
            response = self._connection.send("POST", self._path, files=parts, data=form)
        return parse(DatasetDetails, response.json())

    def get(self, id: Ref) -> DatasetDetails:
        """Return a data set, with how its file was read."""
        response = self._connection.send("GET", f"{self._path}/{path_segment(id)}")
        return parse(DatasetDetails, response.json())

    def option_names(self) -> set[str]:
        """Ask the server which options an upload takes."""
        return self._connection.request_fields(self._path) - {"file", "labels", "weights"}


def _as_file(rows: "Rows") -> BinaryIO:
    if files.is_file(rows):
        return files.open_input(rows)
    from hypnic.client import arrays  # it loads numpy, which a command that sends a file can do without

    return arrays.as_file(rows)


def _default_name(rows: "Rows") -> str:
    if isinstance(rows, str | os.PathLike):
        return Path(rows).name
    return type(rows).__name__
