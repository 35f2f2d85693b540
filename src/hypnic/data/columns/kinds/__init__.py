"""The kinds of column. A new kind is a subclass of `ColumnKind`, listed here, with a spec in `hypnic.spec.columns`."""

from typing import Any

from hypnic.data.columns.kinds.amount import AmountKind
from hypnic.data.columns.kinds.base import ColumnKind
from hypnic.data.columns.kinds.binary import BinaryKind
from hypnic.data.columns.kinds.categorical import CategoricalKind
from hypnic.data.columns.kinds.date import DateKind
from hypnic.data.columns.kinds.gaussian import GaussianKind
from hypnic.data.columns.kinds.intensity import IntensityKind
from hypnic.data.columns.kinds.ordered import OrderedKind

# By the name that specs and users give them. The first kind that recognises a column gets it, and the last takes any.
KINDS: dict[str, type[ColumnKind[Any]]] = {
    "date": DateKind,
    "amount": AmountKind,
    "binary": BinaryKind,
    "categorical": CategoricalKind,
    "intensity": IntensityKind,
    "gaussian": GaussianKind,
    "ordered": OrderedKind,
}
