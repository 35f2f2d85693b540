// What every page is made of.

import { h } from "../dom.js";
import { ago, date, heading, shortId, value } from "../format.js";

export function header(title, { beside, below, actions }) {
  const names = h("div", h("div.title", h("h1", { tabindex: -1 }, title), beside), below && h("p.muted", below));
  return h("div.header", names, h("div.actions", actions));
}

export const card = (title, body, tools) =>
  h("section.card", { "aria-label": title }, h("div.card-top", h("h2", title), tools && h("div.actions", tools)), body);

/** The page's main cards, and narrow ones at their side. */
export const withSide = (wide, narrow) => h("div.with-side", h("div.stack", wide), h("div.stack", narrow));

const given = (fields) => Object.entries(fields).filter(([, each]) => each || each === 0);
const terms = (fields) => given(fields).map(([name, each]) => h("div", h("dt", name), h("dd", each)));

/** Names and values in lines, or as large figures. Those with no value are left out. */
export const facts = (fields) => h("dl.facts", terms(fields));
export const figures = (fields) => h("dl.figures", terms(fields));

/** All the fields of a reply, as facts. */
export const listed = (fields, show = value) =>
  facts(Object.fromEntries(Object.entries(fields).map(([name, each]) => [heading(name), show(each)])));

export const badge = (status, text = status) => h("span.badge", { "data-status": status }, text);
export const bar = (fraction, label) => h("progress", { value: fraction, "aria-label": label });
export const empty = (...words) => h("p.empty", words);
export const when = (time) => h("time", { datetime: time, title: date(time) }, ago(time));

export const pageOf = (id) => `#/${id.split("_")[0]}s/${id}`;
export const link = (id, text) => id && h("a", { href: pageOf(id) }, text || h("code", { title: id }, shortId(id)));

/** A message of the server's, in which each job's id is a link. */
export const withLinks = (text) => text.split(/(job_[0-9a-f]{26})/).map((part, nth) => (nth % 2 ? link(part) : part));

/** A list's first cell. Names may repeat, so it shows the id too. */
export const named = (id, name, badges) => h("div.title", link(id, name), h("small", h("code", shortId(id))), badges);

export const newJobLink = (text, choices = {}, kind = "") =>
  h(`a.button${kind && `.${kind}`}`, { href: `#/jobs/new?${new URLSearchParams(choices)}` }, text);
