// An evaluate job's result.

import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { card, empty, facts, figures, listed } from "./blocks.js";
import { grid } from "./tables.js";

const MOST_CLASSES = 40;

export function evaluation(result) {
  if (!result) return card("Result", empty("There is none until the job has succeeded."));
  const { rows, log_likelihood, error_rate, classes, confusion, why_no_likelihood, samples, ...others } = result;
  return [
    figures({
      "Error rate": error_rate != null && percent(error_rate),
      "Log-likelihood": log_likelihood != null && [number(log_likelihood), h("small", "nats a row")],
      Rows: count(rows),
    }),
    card("Measurements", [
      listed({ ...others, method: others.method?.replaceAll("_", " "), interval: span(others.interval) }),
      why_no_likelihood && h("small.below", why_no_likelihood),
    ]),
    samples && card("Its samples, against these rows", sampleChecks(samples)),
    confusion && classes.length <= MOST_CLASSES && card("Confusion", confusionTable(classes, confusion)),
  ];
}

const span = (ends) => ends?.map(number).join(" to ");

function sampleChecks({ count: drawn, ...checks }) {
  const check = (name, show, note) => checks[name] != null && [show(checks[name]), note && h("small", ` (${note})`)];
  return facts({
    Drawn: count(drawn),
    "Read as the label asked for": check(
      "read_as_asked",
      percent,
      `real rows: ${percent(checks.real_rows_read_right)}`,
    ),
    "Classes' shares": check("class_ratios", span, "ideally 1"),
    Ink: check("ink_ratio", number, "ideally 1"),
    "Error of a column's mean": check("column_mean_error", number),
    Distinct: check("distinct", percent),
    Variety: check("variety", number, "ideally 1"),
    "Nearer to a training row": check("nearer_to_training", percent, "ideally 50%"),
    "Distance to training rows": check("training_distance_ratio", number, "ideally 1"),
  });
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
