// A card that shows many things a page at a time, each page fetched when it is turned to.

import { fill, h, update } from "../dom.js";
import { count } from "../format.js";
import { action } from "../parts/actions.js";
import { card, empty } from "../parts/blocks.js";

/** `draw(first, end)` resolves to the content of a page. `again` names a button that draws the page anew. */
export function gallery(title, { total, perPage, noun, again }, draw) {
  const [body, tools] = [h("div", empty("Loading…")), h("div.actions")];
  let latest;

  async function show(first) {
    const end = Math.min(first + perPage, total);
    const turn = (text, step) => action(text, () => show((first + step + pages * perPage) % (pages * perPage)));
    const pages = Math.ceil(total / perPage);
    const place = h("small", `${noun} ${count(first + 1)} to ${count(end)} of ${count(total)}`);
    update(tools, pages > 1 && [place, turn("Previous", -perPage), turn("Next", perPage)], again && turn(again, 0));
    const mine = (latest = draw(first, end).catch((error) => h("p.problem", error.message)));
    const content = await mine;
    if (mine === latest) fill(body, content);
  }

  show(0);
  return card(title, body, tools);
}
