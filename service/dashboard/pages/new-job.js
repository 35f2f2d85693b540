import { everything, post } from "../api.js";
import { fill, h } from "../dom.js";
import { heading, plural, shortId } from "../format.js";
import { empty, header, pageOf } from "../parts/blocks.js";
import { field, form, moreOptions, restore } from "../parts/forms.js";
import { modelName } from "../parts/models.js";

const KINDS = {
  pretrain: "An RBM, or a stack of them, a layer at a time.",
  "wake-sleep": "All the layers of a model together.",
  finetune: "A classifier, by backpropagation.",
  evaluate: "A model's likelihood, error rate and samples.",
};
const WITHOUT_MODEL = { pretrain: "None: a new network", "wake-sleep": "None: a new Helmholtz machine" };

export default async function newJobPage({ query }) {
  const lists = ["/datasets", "/models", "/models/shared", "/aliases"];
  const [datasets, own, shared, aliases] = await Promise.all(lists.map(everything));
  const page = (content) => h("div.stack.narrow", header("New job", {}), h("div.card", content));
  const upload = h("a", { href: "#/datasets" }, "Upload a data set");
  if (!datasets.length) return page(empty("A job needs data. ", upload, " first."));

  const models = new Map([
    ...aliases.map(({ name }) => [name, name]),
    ...[...own, ...shared].map((model) => [model.id, `${modelName(model)} · ${shortId(model.id)}`]),
  ]);
  const described = datasets.map(({ id, name, rows }) => [id, `${name} · ${plural(rows, "row")} · ${shortId(id)}`]);
  const entered = { model: query.get("model") ?? "" }; // it outlives a change of kind
  const ofKind = h("div.stack", { oninput: ({ target }) => (entered[target.name] = target.value) });

  function choose(kind) {
    const more = moreOptions(`/jobs/${kind}`, ofKind.querySelector("details [name]") && entered);
    restore(fill(ofKind, fieldsOf(kind, models), more), entered);
  }

  const first = Object.hasOwn(KINDS, query.get("kind")) ? query.get("kind") : "pretrain";
  const kinds = Object.entries(KINDS).map(([kind, about]) => {
    const radio = h("input", { type: "radio", name: "kind", value: kind, checked: kind === first });
    return h("label", radio, h("strong", heading(kind)), h("small", about));
  });
  const kind = h(
    "fieldset",
    { onchange: ({ target }) => choose(target.value) },
    h("legend", "Kind"),
    h("div.choices", kinds),
  );
  const dataset = field("Data set", select("dataset", described));
  restore(dataset, { dataset: query.get("dataset") ?? "" });
  choose(first);
  return page(form([kind, dataset, ofKind], "Submit", submission()));
}

function fieldsOf(kind, models) {
  const hidden = h("input", { name: "hidden", placeholder: kind === "pretrain" && "default", pattern: "[0-9, \\-]*" });
  const epochs = h("input", { name: "epochs", type: "number", min: 1, placeholder: "default" });
  const sizes = [
    kind in WITHOUT_MODEL && field("Hidden layers", hidden, "The new layers' sizes, from the data up: 500, 500, 2000"),
    field("Epochs", epochs, kind === "pretrain" && "For each layer."),
  ];
  const model = field("Model", select("model", [...models], WITHOUT_MODEL[kind]));
  return [model, kind !== "evaluate" && h("div.fields", sizes)];
}

/** One must be chosen, unless `none` says what choosing none means. */
function select(name, choices, none) {
  const options = choices.map(([id, text]) => new Option(text, id));
  return h("select", { name, required: !none }, new Option(none ?? "Choose one", ""), options);
}

/** Pressing Submit again after a lost reply makes no second job, unless the user has been told of the first. */
function submission() {
  const newKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });
  let headers = newKey();

  function explain(error) {
    if (error.status !== 409 || !error.message.includes("Idempotency-Key")) throw error;
    headers = newKey();
    throw new Error(`Your first try made ${error.message.match(/job_\w+/)}. Submit again to add this job as well.`);
  }

  return async (values) => {
    const { kind, dataset, model, hidden, ...options } = Object.fromEntries(values);
    const request = Object.fromEntries(Object.entries(options).map(([name, text]) => [name, parsed(text)]));
    Object.assign(request, { dataset, model, hidden: hidden?.match(/\d+/g)?.map(Number) });
    location.hash = pageOf((await post(`/jobs/${kind}`, request, { headers }).catch(explain)).id);
  };
}

/** A number, a truth value or a schedule; or else a name. The server says what is wrong with any. */
function parsed(text) {
  if (Number.isFinite(Number(text))) return Number(text);
  try {
    return JSON.parse(text);
  } catch {
    return text.trim();
  }
}
