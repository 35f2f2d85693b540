// An evaluate job's result.

import { h } from "../dom.js";
import { count, heading, number, percent } from "../format.js";
import { card, empty, figures, listed } from "./blocks.js";
import { grid } from "./tables.js";

const MOST_CLASSES = 40;

export function evaluation(result) {
  if (!result) return card("Result", empty("There is none until the job has succeeded."));
  const { rows, log_likelihood, error_rate, classes, confusion, why_no_likelihood, ...others } = result;
  const groups = Object.entries(others).filter(([, each]) => each?.constructor === Object);
  groups.forEach(([name]) => delete others[name]);
  return [
    figures({
      "Error rate": error_rate != null && percent(error_rate),
      "Log-likelihood": log_likelihood != null && [number(log_likelihood), h("small", "nats a row")],
      Rows: count(rows),
    }),
    card("Measurements", [listed(others), why_no_likelihood && h("small.below", why_no_likelihood)]),
    groups.map(([name, group]) => card(heading(name), listed(group))),
    confusion && classes.length <= MOST_CLASSES && card("Confusion", confusionTable(classes, confusion)),
  ];
}

function confusionTable(classes, confusion) {
  const lines = confusion.map((counts, truth) => {
    const total = counts.reduce((sum, each) => sum + each) || 1;
    return [String(classes[truth]), ...counts.map((rows, chosen) => cell(rows, rows / total, chosen === truth))];
  });
  return h("div.confusion", grid(["True ↓ chosen →", ...classes.map(String)], lines));
}

function cell(rows, share, right) {
  const element = h(rows ? "span.cell" : "small.cell", count(rows));
  element.style.setProperty("--tone", right ? "var(--good)" : "var(--bad)");
  element.style.setProperty("--share", Math.sqrt(share)); // so that a few mistakes show
  return element;
}
