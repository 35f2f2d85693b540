// Asking the model about a row that the user is still changing.

import { post } from "../api.js";
import { h, update } from "../dom.js";
import { bar } from "../parts/blocks.js";

const LIKELIEST = 3;

/**
 * `ask(row)` has the row reconstructed, for `show`, and classified, in `verdict`; null clears both. One question is
 * out at a time, and of those that come meanwhile only the last is asked.
 */
export function answers(model, show) {
  const verdict = h("div.verdict", { role: "status" });
  const call = (verb, row) => post(`/models/${model.id}/${verb}`, { rows: [row] });
  let wanted, busy;

  async function answer(row) {
    const labelled = model.transform.classes.length > 0;
    const [again, read] = row ? await Promise.all([call("reconstruct", row), labelled && call("classify", row)]) : [];
    show(again?.rows[0]);
    update(verdict, read && odds(read));
  }

  async function ask(row) {
    wanted = row;
    if (busy) return;
    busy = true;
    await answer(row).catch((error) => (show(), update(verdict, h("p.problem", error.message))));
    busy = false;
    if (wanted !== row) await ask(wanted);
  }
  return { ask, verdict };
}

function odds({ labels, classes, probabilities: [chances] }) {
  const likeliest = [...chances.keys()].sort((a, b) => chances[b] - chances[a]).slice(0, LIKELIEST);
  const line = (at) => [
    h("span", String(classes[at])),
    bar(chances[at], "Probability"),
    h("small", `${(100 * chances[at]).toFixed(1)}%`),
  ];
  return [
    h("p", "Classified as ", h("strong", String(labels[0]))),
    h("div.odds.below", { "aria-hidden": "true" }, likeliest.map(line)),
  ];
}
