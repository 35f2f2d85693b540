import { download, find, get, patch } from "../api.js";
import { h, update } from "../dom.js";
import { date, value } from "../format.js";
import { filtersCard } from "../model/filters.js";
import { padCard } from "../model/pad.js";
import { rowCard } from "../model/row.js";
import { samplesCard } from "../model/samples.js";
import { action, deletion } from "../parts/actions.js";
import { card, facts, header, link, newJobLink, withSide } from "../parts/blocks.js";
import { modelBadges, modelName } from "../parts/models.js";

export default async function modelPage({ id }) {
  const path = `/models/${id}`;
  const [model, badges] = await Promise.all([get(path), modelBadges()]);
  const dataset = model.dataset && (await find(`/datasets/${model.dataset}`));
  const top = h("div");

  function showTop(model) {
    const choices = { model: model.id, ...(dataset && { dataset: dataset.id }) };
    const actions = [
      newJobLink("Train on", { ...choices, kind: "wake-sleep" }),
      newJobLink("Evaluate", { model: model.id, kind: "evaluate" }),
      action("Download", () => download(`${path}/weights`, `${model.id}.safetensors`)),
      action(model.shared ? "Stop sharing" : "Share", () => patch(path, { shared: !model.shared }).then(showTop)),
      deletion("model", path, "It can no longer be served or trained on. Models made from it stay."),
    ];
    update(top, header(modelName(model), { beside: badges(model), below: h("code", model.id), actions }));
  }
  showTop(model);

  const details = card("Details", lineage(model, dataset));
  const [samples, filters] = [samplesCard(model), filtersCard(model)];
  const cards = model.image_shape
    ? withSide([samples, filters], [padCard(model), details])
    : [samples, withSide(rowCard(model), details), filters];
  return h("div.stack", top, cards);
}

function lineage({ transform, ...model }, dataset) {
  return facts({
    "Made by": model.job ? link(model.job) : "import",
    "Data set": dataset && link(dataset.id, dataset.name),
    "Starts from": link(model.parent),
    "Row shape": transform.row_shape.join(" × "),
    Labels: value(transform.classes.length > 12 ? transform.classes.length : transform.classes.map(String)),
    Made: date(model.created_at),
  });
}
