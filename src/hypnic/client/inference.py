"""Asking a model for answers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import httpx2
import numpy as np
from numpy.typing import NDArray

from hypnic.client import arrays
from hypnic.client.arrays import Rows
from hypnic.client.connection import Connection, json_body, segment
from hypnic.errors import BodyTooLarge, Conflict, HypnicError, NotAcceptable, OverLimit
from hypnic.schemas.base import Label

Call = Literal["sample", "reconstruct", "impute", "encode", "classify", "score"]
Format = Literal["csv", "npy", "png", "fasta", "json"]

MEDIA_TYPES = {
    "csv": "text/csv",
    "npy": arrays.NPY,
    "png": "image/png",
    "fasta": "text/x-fasta",
    "json": "application/json",
}
ARRAYS = f"{arrays.NPY}, application/json;q=0.5"
BATCH_BYTES = 2**25


class Classification(NamedTuple):
    labels: NDArray[Any]
    probabilities: NDArray[np.float32]
    """One column for each of `classes`."""
    classes: list[Label]


class Rendering(NamedTuple):
    content: bytes
    seed: int | None


@dataclass(frozen=True)
class RemoteModel:
    """A model's id, an alias or a job's id. Answers are flat rows, in the columns and units of the training data."""

    id: str
    _connection: Connection = field(repr=False)

    def sample(
        self,
        count: int = 1,
        *,
        label: Label | None = None,
        steps: int | None = None,
        seed: int | None = None,
        temperature: float | None = None,
        output: Literal["states", "probabilities"] | None = None,
        clamp: Mapping[str, Any] | Sequence[Any] | NDArray[Any] | None = None,
    ) -> NDArray[Any]:
        """New rows. `clamp` holds some cells still: it is one row with None or NaN for the others, or cells by name."""
        options: dict[str, Any] = {"count": count, "label": label, "steps": steps, "seed": seed}
        options |= {"temperature": temperature, "output": output, "clamp": clamp}
        return arrays.from_reply(self._ask("sample", None, ARRAYS, options), "rows")

    def reconstruct(self, rows: Rows) -> NDArray[Any]:
        """Up to the top hidden layer and down again."""
        return self._array("reconstruct", rows, "rows")

    def impute(self, rows: Rows, *, steps: int | None = None, seed: int | None = None) -> NDArray[Any]:
        """The rows with their missing cells filled in."""
        return self._array("impute", rows, "rows", steps=steps, seed=seed)

    def encode(self, rows: Rows) -> NDArray[np.float32]:
        """The probabilities of the top hidden layer."""
        return self._array("encode", rows, "rows")

    def score(self, rows: Rows) -> NDArray[np.float32]:
        """Each row's free energy. The lower it is, the more familiar the row."""
        return self._array("score", rows, "free_energy")

    def classify(self, rows: Rows) -> Classification:
        replies = [response.json() for response in self._in_batches("classify", rows, MEDIA_TYPES["json"], {})]
        return Classification(
            np.concatenate([reply["labels"] for reply in replies]),
            np.concatenate([reply["probabilities"] for reply in replies], dtype=np.float32),
            replies[0]["classes"],
        )

    def render(self, call: Call, format: Format, rows: "Rows | None" = None, **options: Any) -> Rendering:
        """Any call's answer as the content of a file, such as a PNG grid of samples."""
        try:
            table = rows if rows is None or isinstance(rows, str | os.PathLike) else arrays.as_batch(rows)
            response = self._ask(call, table, MEDIA_TYPES[format], options)
        except NotAcceptable as error:
            others = " or ".join(name for name, media_type in MEDIA_TYPES.items() if media_type in str(error))
            raise NotAcceptable(f"This model's answer to {call} cannot be {format}. Ask for {others}.") from None
        seed = response.headers.get("Hypnic-Seed")
        return Rendering(response.content, int(seed) if seed else None)

    def _array(self, call: Call, rows: Rows, name: str, **options: Any) -> NDArray[Any]:
        parts = [arrays.from_reply(response, name) for response in self._in_batches(call, rows, ARRAYS, options)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _in_batches(self, call: Call, rows: Rows, accept: str, options: Mapping[str, Any]) -> list[httpx2.Response]:
        """How many rows one call may carry depends on the model, so a batch is halved until the server takes it."""
        if isinstance(rows, str | os.PathLike):
            return [self._ask(call, rows, accept, options)]
        table = arrays.as_batch(rows)
        responses: list[httpx2.Response] = []
        start, size = 0, max(len(table) * BATCH_BYTES // max(table.nbytes, BATCH_BYTES), 1)
        while start < len(table) or not responses:
            try:
                responses.append(self._ask(call, table[start : start + size], accept, options))
                start += size
            except (OverLimit, BodyTooLarge):
                if size == 1:
                    raise
                size = (size + 1) // 2
            except HypnicError as error:
                if start:
                    error.add_note(f"The server counted from row {start:,} of yours.")
                raise
        if len({response.headers.get("Hypnic-Model") for response in responses}) > 1:
            raise Conflict(f"{self.id} came to mean another model while the rows were being sent. Ask again.")
        return responses

    def _ask(self, call: Call, rows: "Rows | None", accept: str, options: Mapping[str, Any]) -> httpx2.Response:
        path = f"/models/{segment(self.id)}/{call}"
        given = {name: value for name, value in options.items() if value is not None}
        if "clamp" in given:
            given["clamp"] = arrays.as_json(given["clamp"])
        if isinstance(rows, np.ndarray) and rows.dtype.hasobject:  # records, or lists with text in them
            given, rows = given | {"rows": [arrays.as_json(row) for row in rows]}, None
        if rows is None and call in ("sample", "reconstruct", "impute"):
            given.setdefault("records", False)
        if rows is None:
            query = {"across": given.pop("across")} if "across" in given else None
            body = json_body(given, {"Accept": accept})
            return self._connection.send("POST", path, repeatable=True, params=query, **body)
        headers = {"Accept": accept, "Content-Type": "application/octet-stream"}
        with arrays.as_file(rows) as file:
            query = given or None  # even an empty one takes time
            return self._connection.send("POST", path, repeatable=True, content=file, headers=headers, params=query)
