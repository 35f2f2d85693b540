import { download, find, get, patch } from "../api.js";
import { h, update } from "../dom.js";
import { date, shortId, some } from "../format.js";
import { filtersCard } from "../model/filters.js";
import { padCard } from "../model/pad.js";
import { rowCard } from "../model/row.js";
import { samplesCard } from "../model/samples.js";
import { action, deletion } from "../parts/actions.js";
import { card, facts, header, link, newJobLink, withSide } from "../parts/blocks.js";
import { shapeOf } from "../parts/columns.js";
import { modelBadges, modelName } from "../parts/models.js";

export default async function modelPage({ id }) {
  const [model, badges] = await Promise.all([get(`/models/${id}`), modelBadges()]);
  const dataset = model.dataset && (await find(`/datasets/${model.dataset}`));
  const [path, top] = [`/models/${model.id}`, h("div")];

  function showTop(model) {
    const choices = { model: model.id, ...(dataset && { dataset: dataset.id }) };
    const actions = [
      newJobLink("Train on", { ...choices, kind: "wake-sleep" }),
      newJobLink("Evaluate", { model: model.id, kind: "evaluate" }),
      action("Download", () => download(`${path}/weights`, `${model.id}.safetensors`)),
      model.own && [
        action(model.shared ? "Stop sharing" : "Share", () => patch(path, { shared: !model.shared }).then(showTop)),
        deletion(shortId(model.id), path, "It can no longer be served or trained on. Models made from it stay."),
      ],
    ];
    update(top, header(modelName(model), { beside: badges(model), below: h("code", model.id), actions }));
  }
  showTop(model);

  const details = card("Details", about(model, dataset));
  const [samples, filters] = [samplesCard(model), filtersCard(model)];
  const cards = model.image_shape
    ? withSide([samples, filters], [padCard(model), details])
    : [samples, withSide(rowCard(model), details), filters];
  return h("div.stack", top, cards);
}

function about({ transform, own, ...model }, dataset) {
  return facts({
    "Made by": own ? (link(model.job) ?? "import") : "another user",
    "Data set": dataset && link(dataset.id, dataset.name),
    "Starts from": own && link(model.parent),
    "Row shape": shapeOf(transform),
    Labels: some(transform.classes),
    Made: date(model.created_at),
  });
}
