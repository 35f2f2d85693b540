import { everything, post } from "../api.js";
import { fill, h } from "../dom.js";
import { heading, plural, shortId } from "../format.js";
import { empty, header, pageOf } from "../parts/blocks.js";
import { field, form, moreOptions } from "../parts/forms.js";
import { modelName } from "../parts/models.js";

const KINDS = {
  pretrain: "An RBM, or a stack of them, a layer at a time.",
  "wake-sleep": "All the layers of a model together.",
  finetune: "A classifier, by backpropagation.",
  evaluate: "A model's likelihood, error rate and samples.",
};
const WITHOUT_MODEL = { pretrain: "None: a new network", "wake-sleep": "None: a new Helmholtz machine" };

export default async function newJobPage({ query }) {
  const [datasets, own, shared] = await Promise.all(["/datasets", "/models", "/models/shared"].map(everything));
  const page = (content) => h("div.stack.narrow", header("New job", {}), h("div.card", content));
  if (!datasets.length)
    return page(empty("A job needs data. ", h("a", { href: "#/datasets" }, "Upload a data set"), " first."));

  const models = new Map([...own, ...shared].map((model) => [model.id, `${modelName(model)} · ${shortId(model.id)}`]));
  const dataset = select(
    "dataset",
    datasets.map(({ id, name, rows }) => [id, `${name} · ${plural(rows, "row")} · ${shortId(id)}`]),
    query.get("dataset"),
  );
  const ofKind = h("div.stack");

  function choose(kind) {
    const noModel = WITHOUT_MODEL[kind];
    const chosen = ofKind.querySelector("[name=model]")?.value ?? query.get("model");
    const model = select("model", [["", noModel ?? "Choose one"], ...models], chosen, !noModel);
    const hidden = h("input", {
      name: "hidden",
      placeholder: kind === "pretrain" && "automatic",
      pattern: "[0-9, \\-]*",
    });
    const epochs = h("input", { name: "epochs", type: "number", min: 1, placeholder: "automatic" });
    const sizes = [
      noModel && field("Hidden layers", hidden, "The new layers' sizes, from the data up: 500, 500, 2000"),
      kind !== "evaluate" && field("Epochs", epochs, kind === "pretrain" && "For each layer."),
    ];
    fill(ofKind, field("Model", model), kind !== "evaluate" && h("div.fields", sizes), moreOptions(`/jobs/${kind}`));
  }

  const first = Object.hasOwn(KINDS, query.get("kind")) ? query.get("kind") : "pretrain";
  const kinds = Object.entries(KINDS).map(([kind, about]) => {
    const radio = h("input", {
      type: "radio",
      name: "kind",
      value: kind,
      checked: kind === first,
      onchange: () => choose(kind),
    });
    return h("label", radio, h("strong", heading(kind)), h("small", about));
  });
  choose(first);
  const fields = [h("fieldset", h("legend", "Kind"), h("div.choices", kinds)), field("Data set", dataset), ofKind];
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-"); // pressing again after a lost reply adds no job
  return page(form(fields, "Submit", (values) => submit(values, { "Idempotency-Key": attempt })));
}

function select(name, choices, chosen, required) {
  const options = choices.map(([id, text]) => new Option(text, id, false, id === chosen));
  return h("select", { name, required }, options);
}

async function submit(values, headers) {
  const { kind, hidden, ...options } = Object.fromEntries(values);
  const request = Object.fromEntries(Object.entries(options).map(([name, text]) => [name, parsed(text)]));
  if (hidden) request.hidden = hidden.match(/\d+/g)?.map(Number);
  location.hash = pageOf((await post(`/jobs/${kind}`, request, { headers })).id);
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
