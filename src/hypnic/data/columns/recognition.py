"""Choosing the kind of each column of a table."""

from itertools import groupby
from typing import Any

from hypnic.data.columns.kinds import KINDS
from hypnic.data.profiling.survey import Family, Survey


def choose_kinds(survey: Survey) -> list[Any]:
    """Return the specs of a table's columns, in order. Neighbours that are alike may share one.

    The user's choice comes first, then what a family of columns shows together, then what a column shows alone.
    """
    requested = survey.table.kinds
    columns = range(survey.table.values.shape[1])
    specs = {}
    for family in survey.families():
        for column, spec in _fit_family(family).items():
            if requested.get(column, spec.kind) == spec.kind:
                specs[column] = spec

    for name, kind in KINDS.items():
        undecided = [column for column in columns if column not in specs]
        chosen = [column for column in undecided if requested.get(column) == name]
        chosen += kind.recognise(survey, [column for column in undecided if column not in requested])
        if chosen:
            chosen.sort()
            specs.update(zip(chosen, kind.fit(survey, chosen), strict=True))

    entries = []
    for spec, run in groupby(specs[column] for column in columns):
        alike = list(run)
        entries += [spec.model_copy(update={"count": len(alike)})] if spec.is_shared else alike
    return entries


def _fit_family(family: Family) -> dict[int, Any]:
    for kind in KINDS.values():
        specs = kind.fit_family(family)
        if specs:
            return specs
    return {}
