import { get } from "../api.js";
import { h } from "../dom.js";
import { count, date, shortId, some } from "../format.js";
import { deletion } from "../parts/actions.js";
import { badge, card, facts, figures, header, listed, newJobLink, withSide } from "../parts/blocks.js";
import { ends, firstColumns, MOST_COLUMNS, moreColumns, shapeOf } from "../parts/columns.js";
import { table } from "../parts/tables.js";

const MARKS = { ",": "comma", ".": "point", ";": "semicolon", "\t": "tab", " ": "spaces" };

export default async function datasetPage({ id }) {
  const dataset = await get(`/datasets/${id}`);
  const actions = [
    newJobLink("Train a model", { dataset: id }, "primary"),
    deletion(dataset.name || shortId(id), `/datasets/${id}`, "Models that were trained on it stay."),
  ];
  const details = facts({
    "Row shape": shapeOf(dataset),
    Labels: some(dataset.classes),
    "Row weights": dataset.weighted && "yes",
    Uploaded: date(dataset.created_at),
  });
  return h(
    "div.stack",
    header(dataset.name || "Data set", { below: h("code", id), actions }),
    figures({
      Rows: count(dataset.rows),
      Columns: count(dataset.columns),
      Classes: count(dataset.classes.length),
      "Missing cells": count(dataset.missing),
    }),
    withSide(card("Columns", columnsTable(dataset)), [
      card("Details", details),
      dataset.reading && readingCard(dataset.reading),
    ]),
  );
}

const stored = (value) => (Number.isInteger(value) ? value : +value.toPrecision(7)); // the digits of a float32
const rangeText = (run) => ends(run).map(stored).join(" to ");
const valuesOf = (run) => h("div.wrap", run.values ? some(run.values) : (run.notation?.pattern ?? rangeText(run)));

/** Each by its name; or, where they are many and alike, such as pixels, together. */
function columnsTable(dataset) {
  const alike = dataset.kinds.length === 1 && dataset.columns > MOST_COLUMNS;
  const together = { ...dataset.kinds[0], name: `All ${count(dataset.columns)}` };
  const columns = { Name: (run) => run.name, Kind: (run) => badge(run.kind), Values: valuesOf };
  return alike ? table([together], columns) : [table(firstColumns(dataset), columns), moreColumns(dataset)];
}

function readingCard({ left_out, notes, separator, decimal, gzipped, skip_lines, ...others }) {
  return card("How it was read", [
    listed({
      ...others,
      separator: MARKS[separator] ?? separator,
      decimal: MARKS[decimal],
      gzipped: gzipped || null,
      lines_skipped: skip_lines || null,
    }),
    left_out.map(({ column, reason }) => h("p.below.wrap", "Left out ", h("strong", String(column)), `: ${reason}`)),
    notes.map((note) => h("p.below.wrap.muted", note)),
  ]);
}
