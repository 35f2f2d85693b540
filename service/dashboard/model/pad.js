// A pad to draw on, by pointer or by keyboard, beside what the model makes of the drawing.

import { post } from "../api.js";
import { h } from "../dom.js";
import { action } from "../parts/actions.js";
import { card } from "../parts/blocks.js";
import { rangeOf } from "../parts/columns.js";
import { answers } from "./answers.js";
import { cellOf, paint, picture } from "./picture.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINT = "Draw in the middle. By keyboard, the arrows move the pen, Space lowers and lifts it, and Delete clears.";

const within = (value, low, high) => Math.min(Math.max(value, low), high);

export function padCard(model) {
  const [height, width, channels] = model.image_shape;
  const [range, cell] = [rangeOf(model.transform), cellOf(model)];
  const [low, high] = range;
  const blank = () => Array(model.transform.columns).fill(low);
  const [drawing, reconstruction, marker] = [
    picture(model, "Your drawing"),
    picture(model, "Its reconstruction"),
    h("div.pen"),
  ];
  const { ask, verdict } = answers(model, (again) => paint(reconstruction, model, again ?? blank(), range));
  const pen = { x: Math.floor(width / 2), y: Math.floor(height / 2), down: false }; // in pixels, from the first's centre
  const radius = Math.max(Math.min(width, height) / 16, 1); // that of a handwritten digit's stroke
  let row = blank();

  function show(changed) {
    paint(drawing, model, (row = changed), range);
    ask(row.some((value) => value > low) ? [...row] : null);
  }

  function dab(x, y) {
    for (let down = Math.max(Math.ceil(y - radius), 0); down <= Math.min(y + radius, height - 1); down++) {
      for (let across = Math.max(Math.ceil(x - radius), 0); across <= Math.min(x + radius, width - 1); across++) {
        const ink = within(radius - Math.hypot(across - x, down - y), 0, 1);
        for (let channel = 0; channel < channels; channel++) {
          const at = cell(down * width + across, channel);
          row[at] = Math.max(row[at], low + ink * (high - low));
        }
      }
    }
  }

  function move(x, y, down = pen.down) {
    const from = pen.down ? { ...pen } : { x, y };
    Object.assign(pen, { x, y, down });
    Object.assign(marker.style, { left: `${(100 * (x + 0.5)) / width}%`, top: `${(100 * (y + 0.5)) / height}%` });
    marker.classList.toggle("down", down);
    if (!down) return;
    const dabs = Math.ceil(2 * Math.hypot(x - from.x, y - from.y)) || 1;
    for (let nth = 1; nth <= dabs; nth++)
      dab(from.x + ((x - from.x) * nth) / dabs, from.y + ((y - from.y) * nth) / dabs);
    show(row);
  }

  function follow({ clientX, clientY, buttons }) {
    const box = drawing.getBoundingClientRect();
    move(((clientX - box.x) / box.width) * width - 0.5, ((clientY - box.y) / box.height) * height - 0.5, buttons === 1);
  }

  function onkeydown(event) {
    const [across, down] = ARROWS[event.key] ?? [];
    if (event.key in ARROWS)
      move(within(Math.round(pen.x) + across, 0, width - 1), within(Math.round(pen.y) + down, 0, height - 1));
    else if (event.key === " " || event.key === "Enter") move(pen.x, pen.y, !pen.down);
    else if (event.key === "Delete" || event.key === "Backspace") show(blank());
    else return;
    event.preventDefault();
  }

  const handlers = {
    onkeydown,
    onpointerdown: (event) => (pad.setPointerCapture(event.pointerId), (pen.down = false), follow(event)),
    onpointermove: (event) => pad.hasPointerCapture(event.pointerId) && follow(event),
    onlostpointercapture: () => move(pen.x, pen.y, false),
  };
  const pad = h(
    "div.pad",
    { tabindex: 0, role: "application", "aria-label": `Drawing pad. ${HINT}`, ...handlers },
    drawing,
    marker,
  );
  move(pen.x, pen.y);

  const sample = async () => show((await post(`/models/${model.id}/sample`, { count: 1 })).rows[0]);
  const pair = h(
    "div.pair",
    h("div", pad, h("small", "Your drawing")),
    h("div", reconstruction, h("small", "Reconstruction")),
  );
  const tools = [action("Use a sample", sample), action("Clear", () => show(blank()))];
  return card("Draw", h("div.stack", pair, verdict, h("small", HINT)), tools);
}
