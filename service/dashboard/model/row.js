// A row to fill in, beside what the model makes of it: a table's counterpart of the drawing pad.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { action } from "../parts/actions.js";
import { card } from "../parts/blocks.js";
import { cellText, firstColumns, moreColumns } from "../parts/columns.js";
import { grid } from "../parts/tables.js";
import { answers } from "./answers.js";

export function rowCard(model) {
  const columns = firstColumns(model.transform);
  const outputs = columns.map(() => h("span"));
  const { ask, verdict } = answers(model, (again) =>
    outputs.forEach((output, at) => fill(output, again && cellText(again[at], columns[at]))),
  );
  const blank = () => Array(model.transform.columns).fill(null);
  let row = blank();

  const inputs = columns.map(({ name, values: choices }, at) => {
    const oninput = ({ target }) =>
      show(row.with(at, target.value === "" ? null : choices ? choices[target.value] : +target.value));
    const options = choices?.map((choice, nth) => new Option(choice, nth));
    return choices
      ? h("select", { "aria-label": name, oninput }, new Option("", ""), options)
      : h("input", { "aria-label": name, oninput, type: "number", step: "any" });
  });

  function show(changed) {
    row = changed;
    ask(row.some((cell) => cell !== null) ? row : null);
  }

  function enter(cells) {
    columns.forEach(
      ({ values: choices }, at) => (inputs[at].value = choices ? choices.indexOf(cells[at]) : (cells[at] ?? "")),
    );
    show(cells);
  }

  const sample = async () => enter((await post(`/models/${model.id}/sample`, { count: 1, output: "states" })).rows[0]);
  const lines = columns.map(({ name }, at) => [name, inputs[at], outputs[at]]);
  const table = h("div.tall", grid(["Column", "Your value", "Reconstruction"], lines));
  const body = [table, moreColumns(model.transform), h("small.below", "The model fills in what you leave blank.")];
  return card("Try a row", h("div.stack", h("div", body), verdict), [
    action("Use a sample", sample),
    action("Clear", () => enter(blank())),
  ]);
}
