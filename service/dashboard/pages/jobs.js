import { h } from "../dom.js";
import { empty, header, link, newJobLink } from "../parts/blocks.js";
import { JOB_COLUMNS, timeTaken } from "../parts/jobs.js";
import { listing } from "../parts/tables.js";

const COLUMNS = {
  ...JOB_COLUMNS,
  Took: timeTaken,
  Model: (job) => job.status === "succeeded" && link(job.model),
};

export default async function jobsPage({ signal }) {
  const list = await listing("/jobs", COLUMNS, empty("You have no jobs yet."), signal);
  return h("div.stack", header("Jobs", { actions: newJobLink("New job", {}, "primary") }), h("div.card", list));
}
