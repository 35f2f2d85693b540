// New rows from the model, for each label if it has learned them.

import { post } from "../api.js";
import { h } from "../dom.js";
import { cellText, firstColumns, MOST_COLUMNS, moreColumns, rangeOf } from "../parts/columns.js";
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

  async function sample(label) {
    return { label, rows: (await post(`/models/${model.id}/sample`, { count, label })).rows };
  }

  return gallery(
    "Samples",
    { total: labels.length, perPage, noun: "Labels", again: "Sample again" },
    async (first, end) => {
      const groups = await Promise.all(labels.slice(first, end).map(sample));
      return (model.image_shape ? pictures : rowsTable)(model, groups);
    },
  );
}

function pictures(model, groups) {
  const range = rangeOf(model.transform);
  const line = ({ label, rows }) => {
    const name = label === null ? "A sample" : `A sample of ${label}`;
    return h(
      "div.pictures",
      rows.map((row) => paint(picture(model, name), model, row, range)),
    );
  };
  if (!model.label_group) return line(groups[0]);
  return h(
    "div.labelled",
    groups.map((group) => [h("strong", String(group.label)), line(group)]),
  );
}

function rowsTable(model, groups) {
  const names = firstColumns(model.transform).map((column) => column.name);
  const lead = (cell) => (model.label_group ? [cell] : []);
  const lines = groups.flatMap(({ label, rows }) =>
    rows.map((row) => [...lead(h("strong", String(label))), ...row.slice(0, MOST_COLUMNS).map(cellText)]),
  );
  return [grid([...lead("Label"), ...names], lines), moreColumns(model.transform)];
}
