// The columns of a data set, or of a model's transform.

import { h } from "../dom.js";
import { count } from "../format.js";

/** The most that a table shows side by side. */
export const MOST_COLUMNS = 100;

export const nameOf = ({ column_names }, column) => column_names?.[column] ?? `Column ${column + 1}`;

/** The first few, each with its name and its entry in `kinds`. */
export function firstColumns(layout) {
  const runs = layout.kinds.slice(0, MOST_COLUMNS).flatMap((run) => Array(Math.min(run.count, MOST_COLUMNS)).fill(run));
  return runs.slice(0, MOST_COLUMNS).map((run, column) => ({ ...run, name: nameOf(layout, column) }));
}

export const moreColumns = ({ columns }) =>
  columns > MOST_COLUMNS && h("small.below", `These are the first ${MOST_COLUMNS} of ${count(columns)} columns.`);

/** The least and the greatest value of a numeric column. */
export const ends = (run) => [run.low ?? run.minimum ?? run.values[0], run.high ?? run.maximum ?? run.values.at(-1)];

/** And of them all. */
export const rangeOf = ({ kinds }) => kinds.map(ends).reduce(([a, b], [c, d]) => [Math.min(a, c), Math.max(b, d)]);

/** With no commas, since a number may be a year or a code, and without the noise in a float32's last digits. */
export const cellText = (cell) =>
  String(typeof cell === "number" && !Number.isInteger(cell) ? +cell.toPrecision(6) : cell);
