// Tables.

import { get } from "../api.js";
import { h, update } from "../dom.js";
import { live } from "../live.js";
import { action } from "./actions.js";

const PAGE_ROWS = 50;

/** It scrolls sideways where it does not fit. Headings are apart from cells, since users' names may repeat. */
export function grid(headings, rows, kind = "") {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((cell, at) => h("td", { "data-heading": kind && headings[at] }, cell)),
      ),
    ),
  );
  return h("div.scroll", h("table", { class: kind }, head, body));
}

/** `columns` maps each heading to a function from an item to its cell. On a phone its rows wrap. */
export function table(items, columns, ifEmpty) {
  if (!items.length) return ifEmpty;
  return grid(
    Object.keys(columns),
    items.map((item) => Object.values(columns).map((cell) => cell(item))),
    "list",
  );
}

/** One of the API's lists, a page at a time, kept current. */
export async function listing(path, columns, ifEmpty, signal) {
  const [element, cursors] = [h("div"), []];
  const turn = (text, move) => action(text, () => (move(), refresh()));

  async function show() {
    const { data, has_more } = await get(`${path}?limit=${PAGE_ROWS}${cursors.at(-1) ?? ""}`);
    const newer = cursors.length > 0 && turn("Newer", () => cursors.pop());
    const older = has_more && turn("Older", () => cursors.push(`&after=${data.at(-1).id}`));
    update(element, table(data, columns, ifEmpty), (newer || older) && h("div.actions.below", newer, older));
  }

  const refresh = await live(show, 5, signal);
  return element;
}
