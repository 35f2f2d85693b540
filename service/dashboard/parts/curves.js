// A job's metrics, with a chart for each.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { card, empty } from "./blocks.js";
import { Chart } from "./chart.js";

const METRICS = [
  "label_error",
  "description_length",
  "reconstruction_error",
  "free_energy",
  "free_energy_gap",
  "rows_per_second",
];

/** `extend` fetches and draws the epochs that have been stored since it was last called. */
export function curvesOf(path, signal) {
  const [element, charts] = [h("div.charts"), new Map()];
  let columns = { id: [] };

  async function extend() {
    const page = await get(`${path}/curves?after=${columns.id.at(-1) ?? 0}`);
    columns = joined(columns, page.columns);
    if (page.has_more) return extend();
    const known = charts.size;
    for (const metric of METRICS) {
      const names = [metric, `training.${metric}`, `validation.${metric}`].filter((name) => name in columns);
      if (names.length && !charts.has(metric)) charts.set(metric, new Chart(metric, names, signal));
      charts.get(metric)?.show(columns);
    }
    if (charts.size > known)
      fill(
        element,
        METRICS.map((metric) => charts.get(metric)?.element),
      );
    if (!charts.size) fill(element, card("Curves", empty("No epoch has been stored.")));
  }
  return { element, extend };
}

/** One after the other, with nulls where only one has a column. */
function joined(first, second) {
  const column = (part, name) => part[name] ?? Array(part.id.length).fill(null);
  const names = Object.keys({ ...first, ...second });
  return Object.fromEntries(names.map((name) => [name, column(first, name).concat(column(second, name))]));
}
