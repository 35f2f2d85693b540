"""Asking a model for answers."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import httpx2
import numpy as np
from numpy.typing import NDArray

from hypnic.client import arrays, files
from hypnic.client.arrays import Rows
from hypnic.client.connection import Connection, json_body, segment
from hypnic.client.formats import MEDIA_TYPES, Call, Format
from hypnic.client.models import Models
from hypnic.errors import BodyTooLarge, Conflict, HypnicError, Mismatch, NotAcceptable, OverLimit
from hypnic.spec.base import Label

ARRAYS = f"{MEDIA_TYPES['npy']}, {MEDIA_TYPES['json']};q=0.5"
BATCH_BYTES = 2**25
BATCH_SAMPLES = 10_000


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
        clamp: "Rows | None" = None,
    ) -> NDArray[Any]:
        """New rows. `clamp` holds some cells still: it is one row with None or NaN for the others, or cells by name."""
        options: dict[str, Any] = {"label": label, "steps": steps, "temperature": temperature, "output": output}

        def draw(start: int, end: int, seed: int | None) -> httpx2.Response:
            return self._ask("sample", None, ARRAYS, options | {"clamp": clamp, "count": end - start, "seed": seed})

        return _joined(self._in_batches(draw, count, BATCH_SAMPLES, seed), "rows")

    def reconstruct(self, rows: Rows) -> NDArray[Any]:
        """Up to the top hidden layer and down again."""
        return _joined(self._about("reconstruct", rows), "rows")

    def impute(self, rows: Rows, *, steps: int | None = None, seed: int | None = None) -> NDArray[Any]:
        """The rows with their missing cells filled in."""
        return _joined(self._about("impute", rows, steps=steps, seed=seed), "rows")

    def encode(self, rows: Rows) -> NDArray[np.float32]:
        """The probabilities of the top hidden layer."""
        return _joined(self._about("encode", rows), "rows")

    def score(self, rows: Rows) -> NDArray[np.float32]:
        """Each row's free energy. The lower it is, the more familiar the row."""
        return _joined(self._about("score", rows), "free_energy")

    def classify(self, rows: Rows) -> Classification:
        replies = [response.json() for response in self._about("classify", rows, MEDIA_TYPES["json"])]
        return Classification(
            np.concatenate([reply["labels"] for reply in replies]),
            np.concatenate([reply["probabilities"] for reply in replies], dtype=np.float32),
            replies[0]["classes"],
        )

    def render(self, call: Call, format: Format, rows: "Rows | None" = None, **options: Any) -> Rendering:
        """The answer to one call as the content of a file, such as a PNG grid of samples."""
        if format not in MEDIA_TYPES:
            raise NotAcceptable(f"{format!r} is none of {', '.join(MEDIA_TYPES)}.")
        table = rows if rows is None or files.is_file(rows) else arrays.as_batch(rows)
        try:
            response = self._ask(call, table, MEDIA_TYPES[format], options)
        except NotAcceptable as error:
            others = " or ".join(name for name, media_type in MEDIA_TYPES.items() if media_type in str(error))
            raise NotAcceptable(f"This model's answer to {call} cannot be {format}. Ask for {others}.") from None
        seed = response.headers.get("Hypnic-Seed")
        return Rendering(response.content, int(seed) if seed else None)

    def _about(
        self, call: Call, rows: Rows, accept: str = ARRAYS, seed: int | None = None, **options: Any
    ) -> list[httpx2.Response]:
        if files.is_file(rows):
            return [self._ask(call, rows, accept, options | {"seed": seed})]
        table = arrays.as_batch(rows)

        def ask(start: int, end: int, seed: int | None) -> httpx2.Response:
            return self._ask(call, table[start:end], accept, options | {"seed": seed})

        try:
            return self._in_batches(ask, len(table), len(table) * BATCH_BYTES // max(table.nbytes, BATCH_BYTES), seed)
        except Mismatch:
            if not (isinstance(table, np.ndarray) and table.shape == self._row_shape()):
                raise
        return self._about(call, table[None], accept, seed, **options)  # it was one image

    def _row_shape(self) -> tuple[int, ...] | None:
        with suppress(HypnicError):  # a key that can only serve may not know
            return tuple(Models(self._connection).get(self.id).transform.row_shape)
        return None

    def _in_batches(
        self, ask: Callable[[int, int, int | None], httpx2.Response], rows: int, size: int, seed: int | None
    ) -> list[httpx2.Response]:
        """How many rows one call may carry depends on the model, so a batch is halved until the server takes it."""
        responses: list[httpx2.Response] = []
        start, size = 0, max(min(size, rows), 1)
        while start < rows or not responses:
            # With one seed for all, every batch would draw the same numbers.
            its_seed = zlib.crc32(f"{seed} {start}".encode()) if start and seed is not None else seed
            try:
                responses.append(ask(start, min(start + size, rows), its_seed))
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
            raise Conflict(f"{self.id} came to mean another model between two batches. Ask again.")
        return responses

    def _ask(self, call: Call, rows: Any, accept: str, options: Mapping[str, Any]) -> httpx2.Response:
        path = f"/models/{segment(self.id)}/{call}"
        given = {name: value for name, value in options.items() if value is not None}
        if "clamp" in given:
            given["clamp"] = arrays.as_json_row(given["clamp"])
        if isinstance(rows, np.ndarray) and rows.dtype.hasobject:  # records, or lists with text in them
            given, rows = given | {"rows": arrays.as_json(rows)}, None
        if rows is None:
            if call in ("sample", "reconstruct", "impute"):
                given.setdefault("records", False)
            return self._connection.send("POST", path, repeatable=True, **json_body(given, {"Accept": accept}))
        headers = {"Accept": accept, "Content-Type": "application/octet-stream"}
        query = given or None  # even an empty one takes time
        try:
            with arrays.as_file(rows) as file:
                return self._connection.send("POST", path, repeatable=True, content=file, headers=headers, params=query)
        except (OverLimit, BodyTooLarge) as error:
            if files.is_file(rows):
                raise type(error)(f"{error} A file goes in one call, so split it.") from None
            raise


def _joined(responses: list[httpx2.Response], field: str) -> NDArray[Any]:
    parts = [arrays.from_reply(response, field) for response in responses]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
