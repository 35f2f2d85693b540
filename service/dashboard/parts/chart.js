// One metric by epoch, drawn by uPlot. Its colours suit both a light page and a dark one.

import { h, update } from "../dom.js";
import { compact, count, heading, percent } from "../format.js";
import { card } from "./blocks.js";
import { measure } from "./jobs.js";

const HEIGHT = 204;
const [TRAINING, VALIDATION, TEXT, GRID] = ["#7468ee", "#e8801a", "#7d8290", "#80859328"];
const AXIS = {
  stroke: TEXT,
  font: "11px Inter, system-ui, sans-serif",
  grid: { stroke: GRID, width: 1 },
  ticks: { show: false },
};
const EPOCHS_LABEL = { label: "epochs of the whole job", labelFont: AXIS.font, labelSize: 16 };
const WHOLE_STEPS = Array.from({ length: 24 }, (_, index) => [1, 2, 5][index % 3] * 10 ** Math.floor(index / 3));
const KEYS = { ArrowLeft: -1, ArrowRight: 1, PageDown: -100, PageUp: 100, Home: -Infinity, End: Infinity };

export class Chart {
  #legend = h("p.legend");
  #place = h("small.place");
  #plot;
  #columns;

  /** `names` are those of the metric's columns. */
  constructor(metric, names, signal) {
    this.names = names;
    const tick = metric === "label_error" ? percent : compact;
    const frame = h("div.chart", {
      tabindex: 0,
      role: "img",
      "aria-label": `${heading(metric)} by epoch. The arrow keys read its values.`,
      onkeydown: (event) => this.#step(event),
      onfocus: () => (this.element.ariaLive = "polite"),
      onblur: () => (this.element.ariaLive = null),
    });
    this.element = card(heading(metric), [frame, this.#legend], this.#place);
    const options = {
      padding: [16, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false },
      scales: { x: { time: false, range: (_, first, last) => [first, Math.max(last, first + 1)] } },
      axes: [
        {
          ...AXIS,
          ...EPOCHS_LABEL,
          size: 22,
          incrs: WHOLE_STEPS,
          grid: { show: false },
          values: (_, ticks) => ticks.map(compact),
        },
        { ...AXIS, size: 52, values: (_, ticks) => ticks.map(tick) },
      ],
      series: [{}, ...names.map((name) => this.#line(name))],
      hooks: { drawAxes: [() => this.#markStages(), thinWhereDense], setCursor: [() => this.#read()] },
    };
    // It is drawn once it has a place on the page, and so a width.
    const sizes = new ResizeObserver(([{ contentRect }]) => {
      const size = { width: contentRect.width, height: HEIGHT };
      if (this.#plot) this.#plot.setSize(size);
      else this.#plot = new uPlot({ ...options, ...size }, this.#data(), frame);
    });
    sizes.observe(frame);
    signal.addEventListener("abort", () => (sizes.disconnect(), this.#plot?.destroy()));
  }

  show(columns) {
    const [before, view] = [this.#columns?.id, this.#plot?.scales.x];
    const zoomed = view && (view.min > before[0] || view.max < before.at(-1));
    this.#columns = columns;
    this.#plot?.setData(this.#data(), !zoomed);
    this.#read();
  }

  /** It breaks between stages, whose values are those of different networks. */
  #line(name) {
    const gaps = (plot, series, first, last, missing) => {
      const { id, [name]: values } = this.#columns;
      const joins = this.#stageStarts().filter((at) => values[at - 1] != null && values[at] != null);
      const pixel = (at) => Math.round(plot.valToPos(id[at], "x", true));
      const breaks = joins.map((at) => [pixel(at - 1) - 1, pixel(at) + 1]);
      return [...missing, ...breaks].sort(([a], [b]) => a - b);
    };
    return { stroke: name.startsWith("validation.") ? VALIDATION : TRAINING, points: { space: 40 }, gaps };
  }

  #stageStarts() {
    const { stage } = this.#columns;
    return [...new Set(stage)].map((name) => stage.indexOf(name));
  }

  #data() {
    return ["id", ...this.names].map((name) => this.#columns[name]);
  }

  /** The values under the cursor, or else the latest. */
  #read() {
    const { stage, epoch } = this.#columns;
    const at = this.#plot?.cursor.idx ?? stage.length - 1;
    const entries = this.names.map((name) => {
      const [part, value] = [name.includes(".") && name.split(".")[0], this.#columns[name][at]];
      return h(
        "span",
        { "data-part": part },
        part && `${part} `,
        h("strong", value == null ? "–" : measure(name, value)),
      );
    });
    update(this.#legend, entries);
    update(this.#place, `${stage[at]}, epoch ${count(epoch[at])}`);
  }

  #step(event) {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    const { id } = this.#columns;
    const at = Math.min(Math.max((this.#plot.cursor.idx ?? id.length - 1) + KEYS[event.key], 0), id.length - 1);
    this.#plot.setCursor({ left: this.#plot.valToPos(id[at], "x"), top: 0 });
  }

  #markStages() {
    const [{ id, stage }, { ctx, bbox }] = [this.#columns, this.#plot];
    if (stage[0] === stage.at(-1)) return;
    const starts = this.#stageStarts();
    const edges = [...starts.map((at) => id[at]), Infinity].map((start) =>
      Math.max(this.#plot.valToPos(start - 0.5, "x", true), bbox.left),
    );
    ctx.save();
    ctx.textAlign = "left";
    ctx.textBaseline = "bottom";
    starts.forEach((start, nth) => {
      const [left, width] = [edges[nth], Math.min(edges[nth + 1], bbox.left + bbox.width) - edges[nth]];
      const name = stage[start];
      ctx.fillStyle = "#80859314";
      if (nth % 2 && width > 0) ctx.fillRect(left, bbox.top, width, bbox.height);
      ctx.fillStyle = TEXT;
      if (ctx.measureText(name).width < width) ctx.fillText(name, left, bbox.top - 3);
    });
    ctx.restore();
  }
}

/** A crowded line is hair-thin, which a browser draws many times faster, and lets the one behind it show. */
function thinWhereDense({ series: [{ idxs }, ...lines], bbox }) {
  const dense = idxs[1] - idxs[0] > bbox.width;
  for (const line of lines)
    Object.assign(line, dense ? { width: 1 / devicePixelRatio, alpha: 0.6 } : { width: 1.5, alpha: 1 });
}
