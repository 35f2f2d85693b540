// Forms. None is ever sent by the browser: a script takes its values and calls the API.

import { description, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { heading } from "../format.js";
import { notify } from "../notice.js";
import { pageOf, withLinks } from "./blocks.js";

let fieldsMade = 0;

export function field(label, input, hint) {
  input.id = `field-${++fieldsMade}`;
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  const note = hint && h("small", { id: `${input.id}-hint` }, hint);
  return h("div.field", h("label", { for: input.id }, label), input, note);
}

/** `work` gets the fields that are filled in, as FormData. Its failure is shown above the button. */
export function form(fields, buttonText, work) {
  const [problem, button] = [h("p.problem", { role: "alert" }), h("button.primary", buttonText)];

  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = true;
    fill(problem);
    const values = new FormData(event.target);
    for (const [name, value] of [...values]) if ((value.name ?? value.trim()) === "") values.delete(name);
    try {
      await work(values);
    } catch (error) {
      if (problem.isConnected) fill(problem, withLinks(error.message));
      else notify(error.message); // the page was left during an upload
    }
    button.ariaBusy = null;
  }
  return h("form", { onsubmit }, fields, problem, h("div.actions", button));
}

/** It goes to the page of what it has made, unless its own page has been left. */
export function uploadForm(path, fields, buttonText, signal) {
  const progress = h("progress", { hidden: true, "aria-label": "Sent" });
  const showFraction = (sent) => (sent < 1 ? (progress.value = sent) : progress.removeAttribute("value"));
  return form([fields, progress], buttonText, async (values) => {
    progress.hidden = false;
    const { id } = await upload(path, values, showFraction).finally(() => (progress.hidden = true));
    if (!signal.aborted) location.hash = pageOf(id);
  });
}

/** Gives each field the value that `values` has for its name. */
export function restore(element, values) {
  for (const input of element.querySelectorAll("[name]")) if (input.name in values) input.value = values[input.name];
}

/**
 * A field for each option of the call that the form has no field for yet, from the server's own description. Given
 * `values` for them, it starts open.
 */
export function moreOptions(path, values) {
  const fields = h("div.fields");

  async function load(details) {
    const { paths, components } = await description();
    const resolve = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);
    const { properties } = resolve(Object.values(paths[`/v1${path}`].post.requestBody.content)[0].schema);
    const others = Object.entries(properties).filter(([name]) => !details.closest("form").elements[name]);
    const made = others.map(([name, schema]) => option(name, schema, resolve((schema.anyOf ?? [schema])[0])));
    restore(fill(fields, made), values ?? {});
  }
  const ontoggle = ({ target }) => fields.children.length || load(target).catch((error) => fill(fields, error.message));
  return h("details", { ontoggle, open: Boolean(values) }, h("summary", "More options"), fields);
}

function option(name, { description: hint, default: usual }, schema) {
  return field(heading(name), control(name, schema, String(usual ?? "default")), hint?.replaceAll("`", ""));
}

function control(name, { type, enum: names, contentMediaType }, usual) {
  const choices = (type === "boolean" ? ["true", "false"] : names)?.filter((choice) => choice !== usual);
  const options = choices?.map((choice) => new Option(choice));
  if (options) return h("select", { name }, new Option(usual, ""), options);
  return h("input", contentMediaType ? { name, type: "file" } : { name, placeholder: usual });
}
