// Tables.

import { get } from "../api.js";
import { h, update } from "../dom.js";
import { live } from "../live.js";
import { action } from "./actions.js";

const PAGE_ROWS = 50;

const td = (cell) => h("td", cell);
const th = (heading) => h("th", { scope: "col" }, heading);
const head = (headings) => h("thead", h("tr", headings.map(th)));

/** A table that scrolls sideways where it does not fit. */
export function grid(headings, rows) {
  const line = (cells) => h("tr", cells.map(td));
  return h("div.scroll", { tabindex: 0 }, h("table", head(headings), h("tbody", rows.map(line))));
}

/** A table of items, whose rows wrap on a phone. `columns` maps each heading to a function from an item to its cell. */
export function table(items, columns, ifEmpty) {
  const cells = (item) => Object.entries(columns).map(([name, cell]) => h("td", { "data-heading": name }, cell(item)));
  const lines = items.map((item) => h("tr", cells(item)));
  return items.length ? h("div.scroll", h("table.list", head(Object.keys(columns)), h("tbody", lines))) : ifEmpty;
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
