"""The `Client` class."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hypnic.client import terminal
from hypnic.client.administration import Keys, Users, Workers
from hypnic.client.connection import Connection
from hypnic.client.datasets import Datasets
from hypnic.client.errors import Unreachable
from hypnic.client.files import FilePath
from hypnic.client.ids import Ref, id_of
from hypnic.client.jobs import Jobs
from hypnic.client.models import Aliases, Models
from hypnic.errors import InvalidRequest
from hypnic.schemas.datasets import Dataset, ReadingOptions
from hypnic.schemas.jobs import Kind, PretrainRequest

if TYPE_CHECKING:  # these load numpy, which most commands can do without
    from hypnic.client.arrays import Rows
    from hypnic.client.inference import RemoteModel


class Client:
    """A client of the server at `url` or HYPNIC_URL. With neither, it is the admin of the server on this machine."""

    def __init__(self, url: str | None = None, key: str | None = None, *, home: FilePath | None = None) -> None:
        if home is None:  # a folder that is given overrides the environment
            url = url or os.environ.get("HYPNIC_URL")
            key = key or os.environ.get("HYPNIC_API_KEY")
            home = os.environ.get("HYPNIC_HOME") or "~/.hypnic"
        url = (url or "").rstrip("/")
        self._connection = Connection(url, key or "", Path(home).expanduser())

        self.datasets = Datasets(self._connection)
        self.jobs = Jobs(self._connection)
        self.models = Models(self._connection)
        self.aliases = Aliases(self._connection)
        self.keys = Keys(self._connection)
        self.users = Users(self._connection)
        self.workers = Workers(self._connection)

    @property
    def url(self) -> str:
        return self._connection.url

    def model(self, id: Ref) -> "RemoteModel":
        """Return a model to call, given its id, an alias, or the id of its job. This sends no request."""
        from hypnic.client.inference import RemoteModel

        return RemoteModel(id_of(id), self._connection)

    def train(
        self,
        rows: "Rows | Dataset",
        labels: "Rows | None" = None,
        *,
        weights: "Rows | None" = None,
        hidden: Sequence[int] | None = None,
        wake_sleep: bool | Mapping[str, Any] = True,
        progress: bool = True,
        **options: Any,
    ) -> "RemoteModel":
        """Upload rows, submit the jobs that `jobs.pipeline` does, and wait for their model.

        `options` are those of the upload, such as `label_column`, and those of the jobs.
        """
        upload_options, job_options = self._split_options(options)
        if isinstance(rows, Dataset):
            if labels is not None or weights is not None or upload_options:
                raise TypeError("A data set is read, with its labels, when it is uploaded.")
            dataset = rows
        else:
            dataset = self.datasets.upload(rows, labels, weights=weights, **upload_options)
            if progress and terminal.is_interactive():
                terminal.report_upload(dataset)

        jobs = self.jobs.pipeline(dataset, hidden=hidden, wake_sleep=wake_sleep, **job_options)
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

    def __deepcopy__(self, memo: object) -> Self:
        return self  # scikit-learn copies an estimator's parameters, and the copies can share the connection

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _split_options(self, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the upload's options and the jobs'. A misspelt one is refused here, before a long upload."""
        upload_names = set(ReadingOptions.model_fields)
        job_names = set(PretrainRequest.model_fields)
        if options.keys() - upload_names - job_names:  # the server may be newer than this client
            upload_names = self.datasets.option_names()
            job_names = self.jobs.option_names(Kind.PRETRAIN)

        unknown = options.keys() - upload_names - job_names
        if unknown:
            raise InvalidRequest(f"Neither an upload nor a job has the option {min(unknown)!r}.")
        upload_options = {name: value for name, value in options.items() if name in upload_names}
        job_options = {name: value for name, value in options.items() if name not in upload_names}
        return upload_options, job_options
