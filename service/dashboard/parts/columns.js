// The columns of a data set, or of a model's transform.

import { h } from "../dom.js";
import { count } from "../format.js";

/** The most that a table shows side by side. */
export const MOST_COLUMNS = 100;

/** The number that options take for a column: its position in the file, from 0. */
export const positionOf = ({ other_columns = [] }, column) =>
  other_columns.reduce((position, other) => position + (other <= position), column);

export const nameOf = (layout, column) => layout.column_names?.[column] ?? `Column ${positionOf(layout, column)}`;

/** For each column, its entry in `kinds`. */
export const eachKind = ({ kinds }) => kinds.flatMap((run) => Array(run.count).fill(run));

/** The first few, each with its name and its kind. */
export function firstColumns(layout) {
  const kinds = eachKind(layout).slice(0, MOST_COLUMNS);
  return kinds.map((run, column) => ({ ...run, name: nameOf(layout, column) }));
}

export const shapeOf = ({ row_shape }) => row_shape.length > 1 && row_shape.join(" × ");

export const moreColumns = ({ columns }) =>
  columns > MOST_COLUMNS && h("small.below", `These are the first ${MOST_COLUMNS} of ${count(columns)} columns.`);

/** The least and the greatest value of a numeric column. */
export function ends(run) {
  if (run.when) return ends(run.when);
  const numbers = run.values ?? (run.knots && [...run.common, ...run.knots].sort((a, b) => a - b));
  return [run.low ?? run.minimum ?? numbers[0], run.high ?? run.maximum ?? numbers.at(-1)];
}

/** And of them all. */
export const rangeOf = ({ kinds }) => kinds.map(ends).reduce(([a, b], [c, d]) => [Math.min(a, c), Math.max(b, d)]);

/** As the model gave it, except for the long tail of digits that a probability leaves. */
export function cellText(cell, { kind }) {
  const scaled = typeof cell === "number" && (kind === "binary" || kind === "intensity");
  return String(scaled ? +cell.toFixed(3) : (cell ?? ""));
}
