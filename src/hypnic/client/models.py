"""Stored models, and the aliases that name them."""

from collections.abc import Iterator
from contextlib import closing

import httpx2

from hypnic.client import files
from hypnic.client.collection import Collection
from hypnic.client.connection import Connection, Ref, id_of, json_body, segment
from hypnic.client.errors import Unreachable
from hypnic.client.files import File
from hypnic.schemas.aliases import Alias
from hypnic.schemas.models import StoredModel


def model_id(connection: Connection, model: Ref) -> str:
    """An id or an alias. A job stands for the model that it makes."""
    if (id := id_of(model)).startswith("job_"):
        return connection.send("GET", f"/jobs/{segment(id)}").json()["model"] or id
    return id


class Models(Collection[StoredModel]):
    _path, _item = "/models", StoredModel

    def get(self, id: Ref) -> StoredModel:
        """By its id, an alias, or the job that made it."""
        return super().get(model_id(self._connection, id))

    def shared(self, limit: int | None = None) -> Iterator[StoredModel]:
        """Everyone's shared models."""
        return map(self._read, self._connection.pages("/models/shared", limit))

    def share(self, id: Ref, shared: bool = True) -> StoredModel:
        return self._call("PATCH", f"/{self.get(id).id}", **json_body({"shared": shared}))

    def upload(self, file: File) -> StoredModel:
        """Import a safetensors file."""
        with files.opened(file) as content:
            return self._call("POST", files={"file": ("model", content)})

    def download(self, id: Ref, file: File) -> None:
        """As a safetensors file, which `hypnic.model.Model.load` opens with no server."""
        path = f"/models/{segment(model_id(self._connection, id))}/weights"
        with files.replacing(file) as draft:
            try:
                with closing(self._connection.send("GET", path, stream=True)) as response:
                    draft.writelines(response.iter_bytes())
            except httpx2.TransportError as error:
                raise Unreachable("The download broke off. Try again.") from error


class Aliases(Collection[Alias]):
    _path, _item = "/aliases", Alias

    def set(self, name: str, model: Ref, *, expected: str | None = None) -> Alias:
        """Make an alias or move it. With `expected`, raises `Conflict` unless it now names that model."""
        body = json_body({"model": model_id(self._connection, model), "expected": expected})
        return self._call("PUT", f"/{segment(name)}", repeatable=expected is None, **body)
