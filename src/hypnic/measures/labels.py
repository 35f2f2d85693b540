"""How well a model tells each class from the others, beside always guessing the commonest."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from hypnic.schemas.measures import ClassScores, LabelQuality, LabelScore
from hypnic.spec.base import Label

UNMEASURED = LabelScore(model=None, guess=None)


class Answers(NamedTuple):
    """What a model said of some rows."""

    labels: NDArray[np.int64]  # the true ones, as positions among the classes
    weights: NDArray[np.float64]
    said: NDArray[np.float64]  # each row's chosen label, or its probability for each class


def label_quality(classes: Sequence[Label], choices: Answers, probabilities: Answers) -> LabelQuality:
    """Score the labels chosen for all the rows, and the probabilities given to all or some of them."""
    class_weights = np.bincount(choices.labels, choices.weights, len(classes))
    commonest = int(class_weights.argmax())
    is_right = choices.said == choices.labels

    by_class = []
    for position in np.flatnonzero(class_weights).tolist():
        is_member = choices.labels == position
        recall = np.average(is_right[is_member], weights=choices.weights[is_member])
        auc, average_precision = _ranking_scores(probabilities, position)
        scores = ClassScores(
            label=classes[position],
            rows=int(is_member.sum()),
            recall=LabelScore(model=recall, guess=float(position == commonest)),
            auc=auc,
            average_precision=average_precision,
        )
        by_class.append(scores)

    error_rate = LabelScore(
        model=np.average(~is_right, weights=choices.weights),
        guess=1 - class_weights[commonest] / class_weights.sum(),
    )
    return LabelQuality(
        commonest=classes[commonest],
        error_rate=error_rate,
        recall=_mean([each.recall for each in by_class]),
        auc=_mean([each.auc for each in by_class]),
        average_precision=_mean([each.average_precision for each in by_class]),
        by_class=by_class,
    )


def _ranking_scores(probabilities: Answers, position: int) -> tuple[LabelScore, LabelScore]:
    """Return one class's AUC and average precision. A guess that never changes has 0.5, and the class's share."""
    labels, weights, said = probabilities
    is_member = labels == position
    if not weights[is_member].any() or not weights[~is_member].any():
        return UNMEASURED, UNMEASURED
    auc = roc_auc_score(is_member, said[:, position], sample_weight=weights)
    average_precision = average_precision_score(is_member, said[:, position], sample_weight=weights)
    share = np.average(is_member, weights=weights)
    return LabelScore(model=auc, guess=0.5), LabelScore(model=average_precision, guess=share)


def _mean(scores: list[LabelScore]) -> LabelScore:
    models = [score.model for score in scores if score.model is not None]
    guesses = [score.guess for score in scores if score.guess is not None]
    return LabelScore(model=fmean(models), guess=fmean(guesses)) if models else UNMEASURED
