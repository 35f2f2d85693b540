"""All the measures of a table's samples."""

from hypnic.measures.comparison import Cells, Comparison, Measure, table_score
from hypnic.measures.nearness import Nearness
from hypnic.measures.shapes import Shapes
from hypnic.measures.trees import MOST_CELLS, Detection, Efficacy
from hypnic.schemas.measures import ColumnErrors, TableQuality

FEWEST_ROWS = 10  # in each set of a comparison


class TableMeasures:
    """Take every step of each of `parts`, and then ask for the result."""

    def __init__(
        self, comparison: Comparison, training: Cells | None, target: int | None, tree_cells: int = MOST_CELLS
    ) -> None:
        """Nearness needs the `training` rows, and efficacy the position of a `target` column."""
        self._columns = comparison.columns
        self._shapes = Shapes(comparison)
        self._detection = Detection(comparison, tree_cells)
        self._efficacy = None if target is None else Efficacy(comparison, target, tree_cells)
        self._nearness = None if training is None else Nearness(comparison, training)
        parts = [self._shapes, self._detection, self._efficacy, self._nearness]
        self.parts: list[Measure] = [part for part in parts if part]

    def result(self) -> TableQuality:
        columns = [
            ColumnErrors(name=column.name, shape_error=table_score(shape), pair_error=table_score(pair))
            for column, (shape, pair) in zip(self._columns, self._shapes.results, strict=True)
        ]
        shape_errors, pair_errors = self._shapes.results.mean(0)
        return TableQuality(
            compared_with="training" if self._nearness else "evaluated",
            detection=self._detection.result(),
            shape_error=table_score(shape_errors),
            pair_error=table_score(pair_errors),
            efficacy=self._efficacy.result() if self._efficacy else None,
            nearness=self._nearness.result() if self._nearness else None,
            columns=columns,
        )

    def run(self) -> TableQuality:
        """Take all the steps at once, and return the result."""
        for part in self.parts:
            for index in range(len(part.results)):
                part.step(index)
        return self.result()
