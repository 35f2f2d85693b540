// How a model is named, wherever it appears.

import { everything } from "../api.js";
import { layers } from "../format.js";
import { badge } from "./blocks.js";

const ARCHITECTURES = { rbm: "RBM", dbn: "DBN", helmholtz: "Helmholtz machine" };

export const modelName = (model) =>
  `${ARCHITECTURES[model.architecture]} ${layers([model.transform.columns, ...model.hidden])}`;

/** Resolves to a function that gives a model's badges: your aliases for it, and what it is. */
export async function modelBadges() {
  const aliases = Map.groupBy(await everything("/aliases"), (alias) => alias.model);
  return (model) => [
    aliases.get(model.id)?.map((alias) => badge("alias", alias.name)),
    model.finetuned && badge("finetuned"),
    model.shared && badge("shared"),
  ];
}
