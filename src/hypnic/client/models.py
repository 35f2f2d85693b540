"""Stored models, and the aliases that name them."""

from collections.abc import Iterator
from contextlib import closing

import httpx2

from hypnic.client import files
from hypnic.client.collection import Collection
from hypnic.client.connection import json_body, segment
from hypnic.client.errors import Unreachable
from hypnic.client.files import File
from hypnic.schemas.aliases import Alias
from hypnic.schemas.models import StoredModel


class Models(Collection[StoredModel]):
    _path, _item = "/models", StoredModel

    def shared(self, limit: int | None = None) -> Iterator[StoredModel]:
        """Everyone's shared models."""
        return map(self._read, self._connection.pages("/models/shared", limit))

    def share(self, id: str, shared: bool = True) -> StoredModel:
        return self._call("PATCH", f"/{segment(id)}", **json_body({"shared": shared}))

    def upload(self, file: File) -> StoredModel:
        """Import a safetensors file."""
        with files.opened(file) as content:
            return self._call("POST", files={"file": ("model", content)})

    def download(self, id: str, file: File) -> None:
        """As a safetensors file, which `hypnic.model.Model.load` opens with no server."""
        with files.replacing(file) as draft:
            try:
                with closing(self._connection.send("GET", f"/models/{segment(id)}/weights", stream=True)) as response:
                    draft.writelines(response.iter_bytes())
            except httpx2.TransportError as error:
                raise Unreachable("The download broke off. Try again.") from error


class Aliases(Collection[Alias]):
    _path, _item = "/aliases", Alias

    def set(self, name: str, model: str, *, expected: str | None = None) -> Alias:
        """Make an alias or move it. With `expected`, raises `Conflict` unless it now names that model."""
        body = json_body({"model": model, "expected": expected})
        return self._call("PUT", f"/{segment(name)}", repeatable=expected is None, **body)
