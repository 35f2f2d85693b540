import { h } from "../dom.js";
import { count } from "../format.js";
import { card, empty, header, named, when, withSide } from "../parts/blocks.js";
import { field, moreOptions, uploadForm } from "../parts/forms.js";
import { listing } from "../parts/tables.js";

const COLUMNS = {
  Name: (dataset) => named(dataset.id, dataset.name),
  Rows: (dataset) => count(dataset.rows),
  Columns: (dataset) => count(dataset.columns),
  Classes: (dataset) => count(dataset.classes.length),
  Uploaded: (dataset) => when(dataset.created_at),
};

export default async function datasetsPage({ signal }) {
  const fields = [
    field(
      "Data file",
      h("input", { type: "file", name: "file", required: true }),
      "Such as CSV, xlsx, Parquet, npy, npz or FASTA.",
    ),
    field(
      "Label column",
      h("input", { name: "label_column" }),
      "If one holds labels, and is not named label, class or target.",
    ),
    field("Labels file", h("input", { type: "file", name: "labels" }), "If they are in a file of their own."),
    moreOptions("/datasets"),
  ];
  const list = await listing("/datasets", COLUMNS, empty("You have none yet. Upload a file to begin."), signal);
  const upload = card("Upload", uploadForm("/datasets", fields, "Upload", signal));
  return h("div.stack", header("Data sets", {}), withSide(card("Yours", list), upload));
}
