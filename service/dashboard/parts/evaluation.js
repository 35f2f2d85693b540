// An evaluate job's result.

import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { card, empty, facts, figures, listed } from "./blocks.js";
import { grid } from "./tables.js";

const MOST_CLASSES = 40;

export function evaluation(result) {
  if (!result) return card("Result", empty("There is none until the job has succeeded."));
  const { rows, log_likelihood, error_rate, classes, confusion, why_no_likelihood, samples, labels, table, ...others } =
    result;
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
    labels && card("Labels", labelScores(labels)),
    table && card("The table's samples", tableScores(table)),
    table && card("By column", columnErrors(table.columns)),
    samples && card("Its samples, against these rows", sampleChecks(samples)),
    confusion && classes.length <= MOST_CLASSES && card("Confusion", confusionTable(classes, confusion)),
  ];
}

const span = (ends) => ends?.map(number).join(" to ");

const figure = (value) => (value == null ? "–" : value.toFixed(3));
const columnName = (name) => (name == null ? h("em", "label") : String(name));

function labelScores({ commonest, error_rate, recall, auc, average_precision, by_class }) {
  const besideGuess = ({ model, guess }) => [figure(model), h("small", ` (${figure(guess)})`)];
  const scores = (each) => [each.recall, each.auc, each.average_precision].map(besideGuess);
  const lines = by_class.map((each) => [String(each.label), count(each.rows), ...scores(each)]);
  const mean = [h("strong", "Mean"), "", ...scores({ recall, auc, average_precision })];
  return [
    grid(["Class", "Rows", "Recall", "AUC", "Average precision"], [mean, ...lines]),
    h("small.below", `In brackets: always guessing ${commonest}, whose error rate is ${percent(error_rate.guess)}.`),
  ];
}

function tableScores({ compared_with, detection, shape_error, pair_error, efficacy, nearness }) {
  const line = (name, { samples, real, independent }) => [name, ...[samples, real, independent].map(figure)];
  const lines = [line("Detection", detection), line("Shape error", shape_error), line("Pair error", pair_error)];
  if (efficacy) {
    const measure = efficacy.measure === "auc" ? "AUC" : "R²";
    lines.push(line([`Efficacy: ${measure} of `, columnName(efficacy.target)], efficacy.score));
  }
  if (nearness) {
    lines.push(line("Too near a training row", nearness.too_near));
    lines.push(line("Copies of a training row", nearness.copies));
    lines.push(line("Distance to the nearest", nearness.distance));
  }
  return [
    grid(["Measure", "Samples", "Real rows", "Independent columns"], lines),
    h("small.below", `Against ${compared_with} rows. Good samples score as real rows do.`),
  ];
}

function columnErrors(columns) {
  const besideBaselines = ({ samples, real, independent }) => [
    figure(samples),
    h("small", ` (${figure(real)}, ${figure(independent)})`),
  ];
  const line = (each) => [columnName(each.name), besideBaselines(each.shape_error), besideBaselines(each.pair_error)];
  return [
    grid(["Column", "Shape error", "Pair error"], columns.map(line)),
    h("small.below", "In brackets: real rows, and independent columns."),
  ];
}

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
