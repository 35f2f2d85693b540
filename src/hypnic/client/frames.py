"""A model's answers as pandas data frames. Nothing else imports pandas, so only those who use this need it."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd

from hypnic.client.arrays import Rows
from hypnic.client.formats import Call
from hypnic.client.joining import read_parquet

if TYPE_CHECKING:
    from hypnic.client.inference import RemoteModel


class Frames:
    """Each call takes the options of the model's own. A frame that is sent keeps its index, columns and dtypes."""

    def __init__(self, model: "RemoteModel") -> None:
        self._model = model

    def sample(self, count: int = 1, **options: Any) -> pd.DataFrame:
        """Draw new rows, with their labels if the model has any."""
        return self._answer("sample", None, {"count": count, **options})

    def reconstruct(self, rows: Rows, **options: Any) -> pd.DataFrame:
        """Return the rows, with the model's columns passed up to the top hidden layer and down again."""
        return self._answer("reconstruct", rows, options)

    def impute(self, rows: Rows, **options: Any) -> pd.DataFrame:
        """Return the rows, with the missing cells of the model's columns filled in."""
        return self._answer("impute", rows, options)

    def encode(self, rows: Rows, **options: Any) -> pd.DataFrame:
        """Return a column for each unit of the top hidden layer."""
        return self._answer("encode", rows, options)

    def classify(self, rows: Rows, **options: Any) -> pd.DataFrame:
        """Return the rows, followed by the likeliest label and each label's probability."""
        return self._answer("classify", rows, options)

    def score(self, rows: Rows, **options: Any) -> pd.DataFrame:
        """Return the rows, followed by their free energy."""
        return self._answer("score", rows, options)

    def _answer(self, call: Call, rows: Any, options: dict[str, Any]) -> pd.DataFrame:
        content, _ = self._model.render(call, "parquet", rows, **options)
        table = read_parquet(content)
        answer = table.to_pandas(date_as_object=False)
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count and str(column.type) == "int64":  # or a blank would make them floats
                answer[name] = pd.array(column.to_pylist(), "Int64")
        if isinstance(rows, pd.DataFrame):
            return _like(rows, answer)
        return answer


def _like(sent: pd.DataFrame, answer: pd.DataFrame) -> pd.DataFrame:
    """Give the answer what Parquet loses of a frame: its index, names that are not text, and pandas' own dtypes."""
    answer.index = sent.index
    names = {str(name): name for name in sent.columns}
    for text, name in names.items():
        if text in answer:
            answer[text] = _as_dtype(answer[text], sent[name].dtype)
    return answer.rename(columns=names)


def _as_dtype(column: pd.Series, dtype: Any) -> pd.Series:
    """Return the column with the dtype, if that changes none of its cells."""
    cells = column.astype(object) if isinstance(column.dtype, pd.CategoricalDtype) else column
    known = cells.dropna()
    if isinstance(dtype, pd.CategoricalDtype):
        added = pd.Index(known.unique()).difference(dtype.categories)
        if len(added):
            dtype = pd.CategoricalDtype([*dtype.categories, *added], dtype.ordered)
    with suppress(TypeError, ValueError):
        if (known.astype(dtype) == known).all():
            return cells.astype(dtype)
    return column
