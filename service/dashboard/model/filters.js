// What each unit of the first hidden layer has learned to look for.

import { get } from "../api.js";
import { h } from "../dom.js";
import { badge } from "../parts/blocks.js";
import { eachKind, nameOf } from "../parts/columns.js";
import { grid } from "../parts/tables.js";
import { gallery } from "./gallery.js";
import { affordable, paint, picture } from "./picture.js";

const STRONGEST = 6;

export function filtersCard(model) {
  const perPage = affordable(model, model.image_shape ? 60 : 10);
  return gallery("Filters", { total: model.hidden[0], perPage, noun: "Hidden units" }, async (first, end) => {
    const filters = await get(`/models/${model.id}/filters?after=${first}&limit=${end - first}`);
    return (model.image_shape ? pictures : strongestTable)(model, filters, first + 1);
  });
}

function pictures(model, { units, weights }, first) {
  const drawn = weights.map((filter, index) => {
    const row = [];
    units.forEach(({ column }, unit) => (row[column] = filter[unit]));
    const largest = filter.reduce((most, weight) => Math.max(most, Math.abs(weight)), Number.MIN_VALUE);
    return paint(picture(model, `The weights of hidden unit ${first + index}`), model, row, [-largest, largest]);
  });
  return [h("div.pictures", drawn), h("small.below", "Light pixels turn a unit on, and dark ones turn it off.")];
}

function strongestTable(model, { units, weights }, first) {
  const kinds = eachKind(model.transform);
  const name = ({ column, category }) => {
    const on = category ?? kinds[column].values?.[1]; // a binary column's second value turns its unit on
    return nameOf(model.transform, column) + (on === undefined ? "" : ` = ${on}`);
  };
  const lines = weights.map((filter, index) => {
    const strongest = [...filter.keys()].sort((a, b) => Math.abs(filter[b]) - Math.abs(filter[a])).slice(0, STRONGEST);
    const badges = strongest.map((unit) => {
      const [status, sign] = filter[unit] < 0 ? ["negative", "−"] : ["positive", "+"];
      return badge(status, [`${name(units[unit])} `, h("strong", sign + Math.abs(filter[unit]).toPrecision(2))]);
    });
    return [first + index, h("div.weights", badges)];
  });
  return grid(["Unit", "Its strongest weights"], lines);
}
