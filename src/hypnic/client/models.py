"""Stored models, and the aliases that name them."""

from collections.abc import Iterator
from contextlib import closing

import httpx2

from hypnic.client import files
from hypnic.client.collection import Collection
from hypnic.client.connection import Connection
from hypnic.client.errors import Unreachable
from hypnic.client.files import FilePath
from hypnic.client.ids import Ref, id_of, path_segment
from hypnic.schemas.aliases import Alias
from hypnic.schemas.models import StoredModel


def resolve_model(connection: Connection, model: Ref) -> str:
    """Return a model's id or alias. Given a job, look up the model that it makes."""
    id = id_of(model)
    if not id.startswith("job_"):
        return id
    job = connection.send("GET", f"/jobs/{path_segment(id)}").json()
    return job["model"] or id


class Models(Collection[StoredModel]):
    _path = "/models"
    _schema = StoredModel

    def get(self, id: Ref) -> StoredModel:
        """Return a model by its id, an alias, or the job that made it."""
        return super().get(resolve_model(self._connection, id))

    def shared(self, limit: int | None = None) -> Iterator[StoredModel]:
        """Yield everyone's shared models."""
        return map(self._parse, self._connection.paginate("/models/shared", limit))

    def share(self, id: Ref, shared: bool = True) -> StoredModel:
        """Let every user use, download and fine-tune a model; or, with `shared=False`, stop them."""
        model = self.get(id)
        return self._call("PATCH", f"/{model.id}", json={"shared": shared})

    def upload(self, file: FilePath) -> StoredModel:
        """Import a safetensors file."""
        with files.open_input(file) as content:
            return self._call("POST", files={"file": ("model", content)})

    def download(self, id: Ref, file: FilePath) -> None:
        """Save a model as a safetensors file, which `hypnic.model.Model.load` opens with no server."""
        model = resolve_model(self._connection, id)
        with files.write_atomically(file) as output:
            response = self._connection.send("GET", f"/models/{path_segment(model)}/weights", stream=True)
            try:
                with closing(response):
                    output.writelines(response.iter_bytes())
            except httpx2.TransportError as error:
                raise Unreachable("The download broke off. Try again.") from error


class Aliases(Collection[Alias]):
    _path = "/aliases"
    _schema = Alias

    def set(self, name: str, model: Ref, *, expected: str | None = None) -> Alias:
        """Make an alias or move it. With `expected`, raise `Conflict` unless it now names that model."""
        body = {"model": resolve_model(self._connection, model), "expected": expected}
        return self._call("PUT", f"/{path_segment(name)}", json=body, idempotent=expected is None)
