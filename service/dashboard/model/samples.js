// New rows from the model, for each label if it has learned them.

import { post } from "../api.js";
import { h } from "../dom.js";
import { cellText, firstColumns, moreColumns, rangeOf, positionOf } from "../parts/columns.js";
import { grid } from "../parts/tables.js";
import { gallery } from "./gallery.js";
import { affordable, paint, picture } from "./picture.js";

const LABELS_A_PAGE = 10;

export function samplesCard(model) {
  const labels = model.label_group ? model.transform.classes : [null];
  const perPage = Math.min(labels.length, LABELS_A_PAGE);
  const count = model.image_shape
    ? Math.min(Math.ceil(affordable(model, 120) / perPage), model.label_group ? 12 : 60)
    : Math.ceil(10 / perPage);
  const output = model.image_shape && "probabilities"; // states would be specked with noise

  async function sample(label) {
    return { label, rows: (await post(`/models/${model.id}/sample`, { count, label, output })).rows };
  }

  async function draw(first, end) {
    const groups = await Promise.all(labels.slice(first, end).map(sample));
    return (model.image_shape ? pictures : rowsTable)(model, groups);
  }
  return gallery("Samples", { total: labels.length, perPage, noun: "Labels", again: "Sample again" }, draw);
}

function pictures(model, groups) {
  const range = rangeOf(model.transform);
  const lines = groups.map(({ label, rows }) => {
    const name = label === null ? "A sample" : `A sample of ${label}`;
    const drawn = rows.map((row) => paint(picture(model, name), model, row, range));
    return [label !== null && h("strong", String(label)), h("div.pictures", drawn)];
  });
  return model.label_group ? h("div.labelled", lines) : lines;
}

function rowsTable({ transform, label_group }, groups) {
  const columns = firstColumns(transform);
  const headings = columns.map(({ name }, at) => (transform.column_names ? name : positionOf(transform, at)));
  const cells = (row) => columns.map((column, at) => cellText(row[at], column));
  const lead = (cell) => (label_group ? [cell] : []);
  const lines = groups.flatMap(({ label, rows }) =>
    rows.map((row) => [...lead(h("strong", String(label))), ...cells(row)]),
  );
  return [grid([...lead("Label"), ...headings], lines), moreColumns(transform)];
}
