import { h } from "../dom.js";
import { count } from "../format.js";
import { card, empty, header, named, newJobLink, when, withSide } from "../parts/blocks.js";
import { field, uploadForm } from "../parts/forms.js";
import { modelBadges, modelName } from "../parts/models.js";
import { listing } from "../parts/tables.js";

export default async function modelsPage({ signal }) {
  const badges = await modelBadges();
  const columns = {
    Model: (model) => named(model.id, modelName(model), badges(model)),
    Classes: (model) => count(model.transform.classes.length),
    Made: (model) => when(model.created_at),
  };
  const [own, shared] = await Promise.all([
    listing("/models", columns, empty("You have none yet. A training job makes one."), signal),
    listing("/models/shared", columns, empty("No one has shared a model."), signal),
  ]);
  const file = field("Model file", h("input", { type: "file", name: "file", required: true }), "In safetensors form.");
  return h(
    "div.stack",
    header("Models", { actions: newJobLink("New job", {}, "primary") }),
    withSide(
      [card("Yours", own), card("Shared", shared)],
      card("Import", uploadForm("/models", file, "Import", signal)),
    ),
  );
}
