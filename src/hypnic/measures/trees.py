"""What boosted trees make of the samples: whether they can tell them from real rows, and what they learn from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score
from threadpoolctl import threadpool_limits

from hypnic.measures.comparison import Candidates, Cells, Comparison, Measure, category_ranks, table_score
from hypnic.schemas import measures

MOST_CELLS = 2**18  # of each set of rows that trees learn from. A fit cannot be paused, so it must be short
MOST_CATEGORIES = 254  # and one more for the rest, which is all that scikit-learn takes
MOST_CLASSES = 10  # of a target: each takes its own trees
FOLDS = 3

DETECTOR = {"max_iter": 50, "learning_rate": 0.3, "max_leaf_nodes": 31}
PREDICTOR = {"max_iter": 100, "learning_rate": 0.1, "max_leaf_nodes": 15}


class Detection(Measure):
    """A step for each candidate and fold: trees learn to tell it from as many real rows, and are tested on the fold."""

    name = "detection"

    def __init__(self, comparison: Comparison, most_cells: int = MOST_CELLS) -> None:
        self._comparison = comparison
        self._most_rows = min(len(comparison.reference), most_cells // len(comparison.columns))
        self.results = np.zeros(len(Candidates._fields) * FOLDS)

    def _compute(self, step: int) -> float:
        candidate, fold = divmod(step, FOLDS)
        fake = self._comparison.candidates[candidate][: self._most_rows]
        rows = np.concatenate([self._comparison.reference[: len(fake)], fake])
        is_fake = np.arange(len(rows)) >= len(fake)
        is_asked = np.arange(len(rows)) % FOLDS == fold
        guesses = _predict(rows[~is_asked], is_fake[~is_asked], rows[is_asked], self._comparison.is_category, DETECTOR)
        return float(roc_auc_score(is_fake[is_asked], guesses))

    def result(self) -> measures.TableScore:
        areas = self.results.reshape(-1, FOLDS).mean(1)
        return table_score(2 - 2 * np.maximum(areas, 0.5))


class Efficacy(Measure):
    """A step for each candidate and class: trees learn the target from it, and are tested on the held-out rows."""

    name = "efficacy"

    def __init__(self, comparison: Comparison, target: int, most_cells: int = MOST_CELLS) -> None:
        samples, _, independent = comparison.candidates
        count = min(len(samples), len(comparison.reference), most_cells // len(comparison.columns))
        # The held-out rows set the test, so the reference's rows stand for real ones here.
        self._candidates = Candidates(samples[:count], comparison.reference[:count], independent[:count])
        self._target = target
        self._name = comparison.columns[target].name
        self._is_feature = np.arange(len(comparison.columns)) != target
        self._is_category = comparison.is_category[self._is_feature]
        self._asked, self._truth = self._features_and_target(comparison.held_out)

        values, counts = np.unique(self._truth, return_counts=True)
        self._can_score = len(values) > 1 and self._is_feature.any()
        self._classes = []  # none for a target that is a number
        if comparison.is_category[target] or len(values) == 2:
            most = 1 if len(values) == 2 else MOST_CLASSES  # two classes have the same AUC
            self._classes = values[np.argsort(-counts, kind="stable")[:most]].tolist()
        self._fits = len(self._classes) or 1  # for each candidate
        self.results = np.zeros(len(self._candidates) * self._fits)

    def _compute(self, step: int) -> float:
        candidate, fit = divmod(step, self._fits)
        rows, answers = self._features_and_target(self._candidates[candidate])
        if not self._can_score or not len(rows):
            return np.nan
        if self._classes:
            value = self._classes[fit]
            guesses = _predict(rows, answers == value, self._asked, self._is_category, PREDICTOR)
            return float(roc_auc_score(self._truth == value, guesses))
        deviation = self._truth.std()  # the trees' sums are float32, which large numbers would overflow
        guesses = _predict(rows, answers / deviation, self._asked, self._is_category, PREDICTOR)
        return float(r2_score(self._truth / deviation, guesses))

    def _features_and_target(self, rows: Cells) -> tuple[Cells, NDArray[np.float64]]:
        """Split the rows whose target is not blank."""
        rows = rows[~np.isnan(rows[:, self._target])]
        return rows[:, self._is_feature], rows[:, self._target].astype(np.float64)

    def result(self) -> measures.Efficacy:
        score = table_score(self.results.reshape(-1, self._fits).mean(1))
        return measures.Efficacy(target=self._name, measure="auc" if self._classes else "r2", score=score)


def _predict(
    rows: Cells, answers: NDArray[Any], asked: Cells, is_category: NDArray[np.bool_], settings: dict[str, float]
) -> NDArray[Any]:
    """Fit trees to the rows' answers, and return their guesses for the asked rows: log odds, for yes or no."""
    if (answers == answers[0]).all():
        return np.full(len(asked), float(answers[0]))

    cells = np.concatenate([rows, asked])
    for column in np.flatnonzero(is_category):
        cells[:, column] = category_ranks(cells[:, column], rows[:, column], MOST_CATEGORIES)
    cells[:, np.isnan(rows).all(0)] = 0  # scikit-learn cannot bin a column of nothing but blanks

    is_yes_or_no = answers.dtype == np.bool_
    kind = HistGradientBoostingClassifier if is_yes_or_no else HistGradientBoostingRegressor
    trees = kind(categorical_features=is_category, min_samples_leaf=5, early_stopping=False, random_state=0, **settings)
    guess = trees.decision_function if is_yes_or_no else trees.predict
    with threadpool_limits(1, "openmp"):  # fits this small gain little from more, and then round alike everywhere
        trees.fit(cells[: len(rows)], answers)
        return np.asarray(guess(cells[len(rows) :]))
