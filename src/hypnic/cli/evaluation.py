"""Printing an evaluation: its plain fields, and then a grid for each part that has baselines."""

from typing import Any

from hypnic.cli import output
from hypnic.client.terminal import printable
from hypnic.schemas.jobs import Evaluation
from hypnic.schemas.measures import LabelQuality, LabelScore, TableQuality, TableScore


def print_evaluation(result: Evaluation) -> None:
    output.print_details(result.model_copy(update={"labels": None, "table": None}), as_json=False)
    if result.labels:
        _print_labels(result.labels)
    if result.table:
        _print_table(result.table)


def _print_labels(labels: LabelQuality) -> None:
    scores = {
        "error_rate": labels.error_rate,
        "recall": labels.recall,
        "auc": labels.auc,
        "average_precision": labels.average_precision,
    }
    lines = [[name, _figure(score.model), _figure(score.guess)] for name, score in scores.items()]
    _print_grid(["LABELS", "MODEL", f"ALWAYS {labels.commonest}"], lines)
    class_lines = [
        [each.label, each.rows, *map(_beside_guess, (each.recall, each.auc, each.average_precision))]
        for each in labels.by_class
    ]
    _print_grid(["CLASS", "ROWS", "RECALL (GUESS)", "AUC (GUESS)", "AVERAGE PRECISION (GUESS)"], class_lines)


def _print_table(table: TableQuality) -> None:
    scores = {"detection": table.detection, "shape_error": table.shape_error, "pair_error": table.pair_error}
    if table.efficacy:
        scores[f"efficacy: {table.efficacy.measure} of {_column(table.efficacy.target)}"] = table.efficacy.score
    if table.nearness:
        scores["too_near"] = table.nearness.too_near
        scores["copies"] = table.nearness.copies
        scores["distance"] = table.nearness.distance
    lines = [[name, *_figures(score)] for name, score in scores.items()]
    _print_grid([f"AGAINST {table.compared_with.upper()} ROWS", "SAMPLES", "REAL", "INDEPENDENT"], lines)
    lines = [[_column(each.name), *_figures(each.shape_error), *_figures(each.pair_error)] for each in table.columns]
    _print_grid(["COLUMN", "SHAPE ERROR", "REAL", "INDEPENDENT", "PAIR ERROR", "REAL", "INDEPENDENT"], lines)


def _print_grid(headings: list[str], lines: list[list[Any]]) -> None:
    print()
    output.print_aligned([[printable(cell) for cell in line] for line in [headings, *lines]])


def _column(name: str | int | None) -> str:
    return "(label)" if name is None else str(name)


def _figures(score: TableScore) -> list[str]:
    return [_figure(score.samples), _figure(score.real), _figure(score.independent)]


def _beside_guess(score: LabelScore) -> str:
    return f"{_figure(score.model)} ({_figure(score.guess)})"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
