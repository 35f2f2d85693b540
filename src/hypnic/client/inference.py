"""Calls on a model: samples, reconstructions, missing cells, features, scores and labels."""

import os
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

import httpx2
import numpy as np
from numpy.typing import NDArray

from hypnic.client import arrays, files, joining
from hypnic.client.arrays import Rows
from hypnic.client.calls import ModelCall
from hypnic.client.connection import Connection
from hypnic.client.errors import UnknownCellsWarning
from hypnic.client.formats import MEDIA_TYPES, Call, Format, format_of
from hypnic.client.models import Models
from hypnic.errors import HypnicError, Mismatch, NotAcceptable
from hypnic.spec.base import Label

if TYPE_CHECKING:
    from hypnic.client.frames import Frames

ACCEPT_ARRAY = f"{MEDIA_TYPES['npy']}, {MEDIA_TYPES['json']};q=0.5"  # rows with text in them can come only as JSON


class Classification(NamedTuple):
    labels: NDArray[Any]
    probabilities: NDArray[np.float32]
    """One column for each of `classes`."""
    classes: list[Label]


class Rendering(NamedTuple):
    content: bytes
    seed: int | None


class Saved(NamedTuple):
    rows: int
    unknown_cells: int
    """How many cells held a value that the model does not know."""
    seed: int | None


@dataclass(frozen=True)
class RemoteModel:
    """A model on the server. Its answers are flat rows, in the columns and units of the training data."""

    id: str
    """A model's id, an alias, or the id of the job that made the model."""
    _connection: Connection = field(repr=False)

    @property
    def frames(self) -> "Frames":
        """The same calls, answered with pandas data frames."""
        from hypnic.client.frames import Frames

        return Frames(self)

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
        offset: int | None = None,
    ) -> NDArray[Any]:
        """Draw new rows. `clamp` holds some cells fixed: it is a record, or one row with None or NaN for the others."""
        options: dict[str, Any] = {"label": label, "steps": steps, "temperature": temperature, "output": output}
        replies = self._replies("sample", None, count=count, seed=seed, clamp=clamp, offset=offset, **options)
        return _concatenate(replies)

    def reconstruct(self, rows: Rows) -> NDArray[Any]:
        """Pass rows up to the top hidden layer and down again."""
        return _concatenate(self._replies("reconstruct", rows))

    def impute(
        self,
        rows: Rows,
        *,
        steps: int | None = None,
        seed: int | None = None,
        expected: bool | None = None,
        offset: int | None = None,
    ) -> NDArray[Any]:
        """Fill in the rows' missing cells. With `expected`, a column of 0 and 1 gets probabilities."""
        return _concatenate(self._replies("impute", rows, steps=steps, seed=seed, expected=expected, offset=offset))

    def encode(self, rows: Rows) -> NDArray[np.float32]:
        """Return the probabilities of the top hidden layer for each row."""
        return _concatenate(self._replies("encode", rows))

    def score(self, rows: Rows) -> NDArray[np.float32]:
        """Return each row's free energy. The lower it is, the more familiar the row."""
        return _concatenate(self._replies("score", rows), "free_energy")

    def classify(self, rows: Rows) -> Classification:
        """Return each row's most probable label, and the probability of every label."""
        replies = [response.json() for response in self._replies("classify", rows, MEDIA_TYPES["json"])]
        return Classification(
            labels=np.concatenate([reply["labels"] for reply in replies]),
            probabilities=np.concatenate([reply["probabilities"] for reply in replies], dtype=np.float32),
            classes=replies[0]["classes"],
        )

    def render(self, call: Call, format: Format, rows: "Rows | None" = None, **options: Any) -> Rendering:
        """Return the answer to a call as the content of a file, such as a PNG grid of samples."""
        content = BytesIO()
        saved = self.save(call, content, rows, format=format, **options)
        UnknownCellsWarning.give(saved.unknown_cells)
        return Rendering(content.getvalue(), saved.seed)

    def save(
        self,
        call: Call,
        file: files.FilePath | IO[bytes],
        rows: "Rows | None" = None,
        *,
        format: Format | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Saved:
        """Write the answer to a call of any size, in flat memory. The format is by default the one that `file` ends in.

        `options` are those of the call, and those that say how to read a file of rows.
        """
        destination: AbstractContextManager[IO[bytes]]
        if isinstance(file, str | os.PathLike):
            format = format or format_of(Path(file))
            destination = files.write_atomically(file)
        else:
            destination = nullcontext(file)
        if format is None or format not in MEDIA_TYPES:
            raise NotAcceptable(f"Give `format` as one of {', '.join(MEDIA_TYPES)}, or a name that ends in one.")

        accept = MEDIA_TYPES[joining.format_of_parts(format)]
        sender = ModelCall(self._connection, self.id, call, accept, options, progress)
        try:
            with destination as output, closing(sender.replies(_as_input(rows))) as replies:
                joining.join(format, (reply.content for reply in replies), output)
        except NotAcceptable as error:  # the server lists media types, and the user chose by a format's name
            offered = " or ".join(name for name, media_type in MEDIA_TYPES.items() if media_type in str(error))
            raise NotAcceptable(f"This model's answer to {call} cannot be {format}. Ask for {offered}.") from None
        return Saved(sender.rows, sender.unknown_cells, sender.seed)

    def _replies(
        self, call: Call, rows: "Rows | None", accept: str = ACCEPT_ARRAY, **options: Any
    ) -> list[httpx2.Response]:
        table = _as_input(rows)
        sender = ModelCall(self._connection, self.id, call, accept, options, progress=True)
        try:
            replies = list(sender.replies(table))
        except Mismatch:
            if not self._is_one_image(table):
                raise
            return self._replies(call, table[np.newaxis], accept, **options)
        UnknownCellsWarning.give(sender.unknown_cells)
        return replies

    def _is_one_image(self, table: Any) -> bool:
        """Return whether the array has the shape of one of the model's rows, so that its lines are not rows."""
        if not isinstance(table, np.ndarray):
            return False
        try:
            model = Models(self._connection).get(self.id)
        except HypnicError:  # a key that can only serve may not look
            return False
        return list(table.shape) == model.transform.row_shape


def _as_input(rows: "Rows | None") -> Any:
    return rows if rows is None or files.is_file(rows) else arrays.as_batch(rows)


def _concatenate(responses: list[httpx2.Response], json_field: str = "rows") -> NDArray[Any]:
    """Return the parts' answers as one array."""
    parts: list[NDArray[Any]] = []
    for response in responses:
        if response.headers["Content-Type"] == MEDIA_TYPES["npy"]:
            parts.append(np.load(BytesIO(response.content)))
        else:
            parts.append(np.array(response.json()[json_field], object))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
