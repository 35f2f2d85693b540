"""The client's front door."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from hypnic.client import terminal
from hypnic.client.administration import Keys, Users, Workers
from hypnic.client.arrays import Rows
from hypnic.client.connection import Connection, Ref, id_of
from hypnic.client.datasets import Datasets
from hypnic.client.errors import Unreachable
from hypnic.client.files import File
from hypnic.client.inference import RemoteModel
from hypnic.client.jobs import Jobs
from hypnic.client.models import Aliases, Models
from hypnic.errors import InvalidRequest
from hypnic.schemas.datasets import Dataset, ReadingOptions
from hypnic.schemas.jobs import PretrainRequest


class Client:
    """Talks to HYPNIC_URL with HYPNIC_API_KEY; without them, to the server on this machine, as its admin."""

    def __init__(self, url: str | None = None, key: str | None = None, *, home: File | None = None) -> None:
        if home is None:  # a folder that is named outright is meant, whatever the environment says
            url, key = url or os.environ.get("HYPNIC_URL"), key or os.environ.get("HYPNIC_API_KEY")
            home = os.environ.get("HYPNIC_HOME") or "~/.hypnic"
        self._connection = connection = Connection((url or "").rstrip("/"), key or "", Path(home).expanduser())
        self.datasets, self.jobs = Datasets(connection), Jobs(connection)
        self.models, self.aliases = Models(connection), Aliases(connection)
        self.keys, self.users, self.workers = Keys(connection), Users(connection), Workers(connection)

    @property
    def url(self) -> str:
        return self._connection.url

    def model(self, id: Ref) -> RemoteModel:
        """A model to ask for answers, by its id, an alias, or the id of its job. This makes no call."""
        return RemoteModel(id_of(id), self._connection)

    def train(
        self,
        rows: Rows | Dataset,
        labels: "Rows | None" = None,
        *,
        hidden: Sequence[int] | None = None,
        wake_sleep: bool | Mapping[str, Any] = True,
        progress: bool = True,
        **options: Any,
    ) -> RemoteModel:
        """Upload, submit a pipeline as `jobs.pipeline` does, and wait for its model.

        `options` are those of the upload, such as `label_column`, and those of the jobs.
        """
        reading = {name: options.pop(name) for name in ReadingOptions.model_fields if name in options}
        if unknown := options.keys() - PretrainRequest.model_fields.keys():
            raise InvalidRequest(f"Neither an upload nor a job has the option {min(unknown)!r}.")
        if not isinstance(rows, Dataset):
            rows = self.datasets.upload(rows, labels, **reading)
            if progress and terminal.watched():
                terminal.report_upload(rows)
        elif labels is not None or reading:
            raise TypeError("A data set is read, with its labels, when it is uploaded.")
        jobs = self.jobs.pipeline(rows.id, hidden=hidden, wake_sleep=wake_sleep, **options)
        try:
            for job in jobs:
                job.wait(progress=progress)
        except (KeyboardInterrupt, Unreachable) as error:
            ids = [job.id for job in jobs]
            error.add_note(f"The jobs {ids} go on. Each has `client.jobs.get(id).wait()` and `.cancel()`.")
            raise
        return self.model(str(jobs[-1].model))

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"
