import { everything, find, get, post } from "../api.js";
import { h, update } from "../dom.js";
import { count, date, heading, shortId, value } from "../format.js";
import { live } from "../live.js";
import { action, deletion, grave } from "../parts/actions.js";
import {
  bar,
  card,
  empty,
  facts,
  figures,
  header,
  link,
  listed,
  pageOf,
  when,
  withLinks,
  withSide,
} from "../parts/blocks.js";
import { curvesOf } from "../parts/curves.js";
import { evaluation } from "../parts/evaluation.js";
import { jobName, jobStatus, measure, standing, timeTaken } from "../parts/jobs.js";
import { table } from "../parts/tables.js";

export default async function jobPage({ id, signal }) {
  const path = `/jobs/${id}`;
  const [top, below, side] = [h("div.stack"), h("div.stack"), h("div.stack")];
  const curves = curvesOf(path, signal);
  const change = (verb) => post(`${path}/${verb}`).then(refresh);
  let dataset, drawnAt;

  async function show() {
    const job = await get(path);
    const checkpoints = await everything(`${path}/checkpoints`);
    if (dataset === undefined) dataset = await find(`/datasets/${job.dataset}`);
    const storedAt = job.finished_at ?? checkpoints.at(-1)?.id ?? 0; // metrics come with a checkpoint, or at the end
    if (storedAt !== drawnAt && job.kind !== "evaluate") await curves.extend();
    drawnAt = storedAt;

    update(
      top,
      header(jobName(job), { beside: jobStatus(job), below: h("code", id), actions: actions(job, path, change) }),
      job.error && h("p.problem", h("strong", `${heading(job.error.code)}. `), withLinks(job.error.detail)),
      !job.finished_at && h("div.card.meter", h("p", standing(job)), bar(job.progress.fraction, "Progress")),
      job.result?.training && resultFigures(job.result),
    );
    update(
      below,
      job.kind === "evaluate" ? evaluation(job.result) : card("Checkpoints", checkpointsTable(checkpoints, path)),
    );
    update(side, card("Details", details(job, dataset)), card("Options", options(job)));
    return !job.finished_at;
  }

  const refresh = await live(show, 1, signal);
  return h("div.stack", top, withSide([curves.element, below], side));
}

function actions(job, path, change) {
  const resumable = job.status === "paused" || (job.status === "failed" && job.error.code !== "diverged");
  return [
    ["queued", "running"].includes(job.status) && action("Pause", () => change("pause")),
    resumable && action("Resume", () => change("resume"), "primary"),
    job.status === "succeeded" && job.model && h("a.button.primary", { href: pageOf(job.model) }, "Open model"),
    job.finished_at
      ? deletion(shortId(job.id), path, "Its metrics and checkpoints go with it. Its model stays.")
      : grave("Cancel job", `Cancel ${shortId(job.id)}?`, "It will make no model, and cannot be resumed.", () =>
          change("cancel"),
        ),
  ];
}

function resultFigures({ training, validation }) {
  const measured = Object.entries(validation ?? training).filter(([, each]) => each != null);
  const rows = validation ? "on validation rows" : "on training rows";
  return figures(
    Object.fromEntries(measured.map(([name, each]) => [heading(name), [measure(name, each), h("small", rows)]])),
  );
}

function checkpointsTable(checkpoints, path) {
  const snapshot = async ({ id }) => (location.hash = pageOf((await post(`${path}/snapshot?checkpoint=${id}`)).id));
  const columns = {
    Stage: (checkpoint) => [checkpoint.stage, checkpoint.ends_stage && h("small", " (its end)")],
    Epoch: (checkpoint) => checkpoint.epoch && count(checkpoint.epoch),
    Saved: (checkpoint) => when(checkpoint.created_at),
    Use: (checkpoint) => action("Make a model", () => snapshot(checkpoint)),
  };
  return table(checkpoints, columns, empty("None is stored."));
}

function details(job, dataset) {
  return facts({
    "Data set": dataset ? link(dataset.id, dataset.name) : "deleted",
    [job.kind === "evaluate" ? "Model" : "Starts from"]: link(job.parent),
    Submitted: date(job.created_at),
    Started: job.started_at && date(job.started_at),
    Took: timeTaken(job),
    Attempts: job.attempt > 1 && job.attempt,
    Priority: job.priority || null,
    Device: job.environment?.device ?? job.device,
    "Back end": job.environment?.backend,
    Threads: job.environment?.threads,
  });
}

/** The seed is to be copied, so it has no commas. */
const options = (job) =>
  listed({ ...job.options, seed: String(job.options.seed) }, (each) => schedule(each) ?? value(each));

function schedule(option) {
  const points = Object.entries(option?.steps ?? option?.ramp ?? {});
  const word = option?.ramp ? "at" : "from";
  return points.length
    ? points.map(([epoch, each]) => h("div", value(each), h("small", ` ${word} epoch ${count(epoch)}`)))
    : null;
}
