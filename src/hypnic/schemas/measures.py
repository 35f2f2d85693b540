"""The parts of an evaluation that judge a table's samples and a model's labels, each beside its baselines."""

from typing import Literal

from hypnic.schemas.base import Reply
from hypnic.spec.base import Label


class TableScore(Reply):
    """One measure, taken of the samples and of two other sets of rows. What cannot be measured is null."""

    samples: float | None
    real: float | None
    """Of real rows in the samples' place: what a perfect model would score."""
    independent: float | None
    """Of rows whose cells each come from a random real row: what a model that ties no columns together would score."""


class ColumnErrors(Reply):
    name: str | int | None
    """Its position, from 0, if the columns have no names. Null for the label."""
    shape_error: TableScore
    """How far the column's distribution is from the real one, from 0 to 1."""
    pair_error: TableScore
    """The same for its joint distribution with another column, as a mean over the others."""


class Efficacy(Reply):
    """How well trees that learn from the samples predict the target in the rows evaluated."""

    target: str | int | None
    """Null for the label."""
    measure: Literal["auc", "r2"]
    score: TableScore


class Nearness(Reply):
    """Of the distance from a row to its nearest training row."""

    training_rows: int
    """How many were searched."""
    too_near: TableScore
    """The share that lie nearer than 95% of the rows evaluated do: ideally 0.05 or less; 1 for copies."""
    copies: TableScore
    """The share that equal a training row."""
    distance: TableScore
    """The mean distance."""


class TableQuality(Reply):
    """Of samples drawn with default options, in the table's own values."""

    compared_with: Literal["training", "evaluated"]
    """The real rows that the samples should resemble: the model's training rows, or else half of those evaluated."""
    detection: TableScore
    """1 if boosted trees cannot tell the rows from real ones, and 0 if they always can."""
    shape_error: TableScore
    """The mean over `columns`."""
    pair_error: TableScore
    """The mean over `columns`."""
    efficacy: Efficacy | None
    nearness: Nearness | None
    """Null without the model's training set."""
    columns: list[ColumnErrors]


class LabelScore(Reply):
    """One measure, taken of the model and of the simplest rival. What cannot be measured is null."""

    model: float | None
    guess: float | None
    """Of always guessing the commonest label."""


class ClassScores(Reply):
    """Of telling one class from all the others."""

    label: Label
    rows: int
    recall: LabelScore
    """The share of the class's rows that are given its label."""
    auc: LabelScore
    """The area under the ROC curve."""
    average_precision: LabelScore


class LabelQuality(Reply):
    """`recall`, `auc` and `average_precision` are plain means over the classes, so a rare class counts in full."""

    commonest: Label
    """Among the rows evaluated."""
    error_rate: LabelScore
    recall: LabelScore
    auc: LabelScore
    average_precision: LabelScore
    by_class: list[ClassScores]
    """The classes that the rows have."""
