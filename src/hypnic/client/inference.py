"""Calls on a model: samples, reconstructions, missing cells, features, scores and labels."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, Literal, NamedTuple

import httpx2
import numpy as np
from numpy.typing import NDArray

from hypnic.client import arrays, files
from hypnic.client.arrays import Rows
from hypnic.client.connection import Connection
from hypnic.client.formats import MEDIA_TYPES, Call, Format
from hypnic.client.ids import path_segment
from hypnic.client.models import Models
from hypnic.errors import BodyTooLarge, Conflict, HypnicError, Mismatch, NotAcceptable, OverLimit
from hypnic.spec.base import Label

ACCEPT_ARRAY = f"{MEDIA_TYPES['npy']}, {MEDIA_TYPES['json']};q=0.5"  # rows with text in them can come only as JSON
BATCH_BYTES = 2**25
BATCH_SAMPLES = 10_000

SendBatch = Callable[[int, int, int | None], httpx2.Response]  # its first row, the row after its last, and its seed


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
    """A model on the server. Its answers are flat rows, in the columns and units of the training data."""

    id: str
    """A model's id, an alias, or the id of the job that made the model."""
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
        clamp: "Rows | None" = None,
    ) -> NDArray[Any]:
        """Draw new rows. `clamp` holds some cells fixed: it is a record, or one row with None or NaN for the others."""
        options = {"label": label, "steps": steps, "temperature": temperature, "output": output, "clamp": clamp}

        def send_batch(start: int, end: int, seed: int | None) -> httpx2.Response:
            return self._send("sample", None, ACCEPT_ARRAY, {**options, "count": end - start, "seed": seed})

        return _concatenate(self._in_batches(send_batch, count, BATCH_SAMPLES, seed))

    def reconstruct(self, rows: Rows) -> NDArray[Any]:
        """Pass rows up to the top hidden layer and down again."""
        return _concatenate(self._send_rows("reconstruct", rows))

    def impute(self, rows: Rows, *, steps: int | None = None, seed: int | None = None) -> NDArray[Any]:
        """Return the rows with their missing cells filled in."""
        return _concatenate(self._send_rows("impute", rows, steps=steps, seed=seed))

    def encode(self, rows: Rows) -> NDArray[np.float32]:
        """Return the probabilities of the top hidden layer for each row."""
        return _concatenate(self._send_rows("encode", rows))

    def score(self, rows: Rows) -> NDArray[np.float32]:
        """Return each row's free energy. The lower it is, the more familiar the row."""
        return _concatenate(self._send_rows("score", rows), "free_energy")

    def classify(self, rows: Rows) -> Classification:
        """Return each row's most probable label, and the probability of every label."""
        replies = [response.json() for response in self._send_rows("classify", rows, MEDIA_TYPES["json"])]
        return Classification(
            labels=np.concatenate([reply["labels"] for reply in replies]),
            probabilities=np.concatenate([reply["probabilities"] for reply in replies], dtype=np.float32),
            classes=replies[0]["classes"],
        )

    def render(self, call: Call, format: Format, rows: "Rows | None" = None, **options: Any) -> Rendering:
        """Return the answer to one call as the content of a file, such as a PNG grid of samples."""
        if format not in MEDIA_TYPES:
            raise NotAcceptable(f"{format!r} is none of {', '.join(MEDIA_TYPES)}.")
        if rows is not None and not files.is_file(rows):
            rows = arrays.as_batch(rows)
        try:
            response = self._send(call, rows, MEDIA_TYPES[format], options)
        except NotAcceptable as error:  # the server lists media types, and the user chose by a format's name
            offered = " or ".join(name for name, media_type in MEDIA_TYPES.items() if media_type in str(error))
            raise NotAcceptable(f"This model's answer to {call} cannot be {format}. Ask for {offered}.") from None
        seed = response.headers.get("Hypnic-Seed")
        return Rendering(response.content, int(seed) if seed else None)

    def _send_rows(
        self, call: Call, rows: Rows, accept: str = ACCEPT_ARRAY, seed: int | None = None, **options: Any
    ) -> list[httpx2.Response]:
        """Send a file in one request, or other rows in as many as they need."""
        if files.is_file(rows):
            return [self._send(call, rows, accept, options | {"seed": seed})]

        table = arrays.as_batch(rows)
        batch_size = len(table) * BATCH_BYTES // max(table.nbytes, BATCH_BYTES)

        def send_batch(start: int, end: int, seed: int | None) -> httpx2.Response:
            return self._send(call, table[start:end], accept, options | {"seed": seed})

        try:
            return self._in_batches(send_batch, len(table), batch_size, seed)
        except Mismatch:
            if not self._is_one_image(table):
                raise
        return self._send_rows(call, table[np.newaxis], accept, seed, **options)

    def _is_one_image(self, table: Any) -> bool:
        """Return whether the array has the shape of one of the model's rows, so that its lines are not rows."""
        if not isinstance(table, np.ndarray):
            return False
        try:
            model = Models(self._connection).get(self.id)
        except HypnicError:  # a key that can only serve may not look
            return False
        return list(table.shape) == model.transform.row_shape

    def _in_batches(self, send_batch: SendBatch, rows: int, size: int, seed: int | None) -> list[httpx2.Response]:
        """Cover the rows with batches. The server's limit depends on the model, so `size` is halved until it fits."""
        responses: list[httpx2.Response] = []
        size = max(min(size, rows), 1)
        start = 0
        while start < rows or not responses:  # with no rows, the server is still asked, and says what is wrong
            end = min(start + size, rows)
            try:
                responses.append(send_batch(start, end, _batch_seed(seed, start)))
                start += size
            except (OverLimit, BodyTooLarge):
                if size == 1:
                    raise
                size = (size + 1) // 2
            except HypnicError as error:
                if start:
                    error.add_note(f"The server counted from row {start:,} of yours.")
                raise

        models = {response.headers.get("Hypnic-Model") for response in responses}
        if len(models) > 1:
            raise Conflict(f"{self.id} came to mean another model between two batches. Ask again.")
        return responses

    def _send(self, call: Call, rows: Any, accept: str, options: Mapping[str, Any]) -> httpx2.Response:
        """Make one call. `rows` is a file, a batch, or None."""
        path = f"/models/{path_segment(self.id)}/{call}"
        fields = {name: value for name, value in options.items() if value is not None}
        if "clamp" in fields:
            fields["clamp"] = arrays.as_json_row(fields["clamp"])

        has_records_or_text = isinstance(rows, np.ndarray) and rows.dtype.hasobject
        if has_records_or_text:
            fields["rows"] = arrays.as_json(rows)
        if has_records_or_text or rows is None:
            if call in ("sample", "reconstruct", "impute"):
                fields.setdefault("records", False)
            return self._connection.send("POST", path, idempotent=True, json=fields, headers={"Accept": accept})

        headers = {"Accept": accept, "Content-Type": "application/octet-stream"}
        query = fields or None  # even an empty one takes time to encode
        try:
            with arrays.as_file(rows) as file:
                return self._connection.send("POST", path, idempotent=True, content=file, headers=headers, params=query)
        except (OverLimit, BodyTooLarge) as error:
            if files.is_file(rows):
                raise type(error)(f"{error} A file goes in one call, so split it.") from None
            raise


def _batch_seed(seed: int | None, start: int) -> int | None:
    """Return the seed of the batch that begins at row `start`. With one for all, each would draw the same numbers."""
    if seed is None or start == 0:
        return seed
    return zlib.crc32(f"{seed} {start}".encode())


def _concatenate(responses: list[httpx2.Response], json_field: str = "rows") -> NDArray[Any]:
    """Return the batches' answers as one array."""
    parts: list[NDArray[Any]] = []
    for response in responses:
        if response.headers["Content-Type"] == MEDIA_TYPES["npy"]:
            parts.append(np.load(BytesIO(response.content)))
        else:
            parts.append(np.array(response.json()[json_field], object))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
