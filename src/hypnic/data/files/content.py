"""What the reader of each format returns, and its way into a Table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.files.labels import Labels
from hypnic.data.files.limits import check_columns
from hypnic.data.table import Table
from hypnic.errors import InvalidData


@dataclass(frozen=True)
class Content:
    array: NDArray[Any]  # [rows, ...], in the file's own dtype
    column_names: tuple[str, ...] | None = None
    labels: Labels | None = None

    def table(self) -> Table:
        if self.array.dtype.kind in "SU":
            raise InvalidData("The array holds text, and rows must be numbers. Save it with a numeric dtype.")
        if not self.array.size:
            raise InvalidData("The file has no columns of data, only labels or an index. Add the columns to learn.")
        check_columns(self.array[0].size)
        codes, classes = self.labels or (None, ())
        if codes is not None and len(codes) != len(self.array):
            raise InvalidData(
                f"There are {len(self.array):,} rows but {len(codes):,} labels. Give one label for each row."
            )
        values = _compact(self.array).reshape(len(self.array), -1)
        return Table(values, self.array.shape[1:] or (1,), self.column_names, codes, classes)


def _compact(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind in "biu" and array.min() >= 0 and array.max() <= 255:
        return array.astype(np.uint8, order="C", copy=False)
    with np.errstate(all="ignore"):
        floats = array.astype(np.float32, order="C", copy=False)
        low, high = floats.min(), floats.max()  # NaN carries through both
    if not np.isfinite([low, high]).all():
        position = int(np.isfinite(floats).argmin())
        row, column = divmod(position, array[0].size)
        raise InvalidData(
            f"The value at row {row + 1}, column {column + 1} (counting from 1) is {array.flat[position]!s}. "
            "Values must be finite and within float32's range of ±3.4e38: replace it, or remove the row."
        )
    if low >= 0 and high <= 255 and np.array_equal(small := floats.astype(np.uint8), floats):
        return small
    return floats
