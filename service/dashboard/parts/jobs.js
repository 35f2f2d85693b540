// How a job is named and summed up, wherever it appears.

import { h } from "../dom.js";
import { count, duration, heading, layers, number, percent, wholePercent } from "../format.js";
import { badge, bar, named, when } from "./blocks.js";

const STOPPING = { cancel: "cancelling", pause: "pausing", requeue: "giving way" };

export const jobName = (job) => `${heading(job.kind)} ${layers(job.hidden)}`;
export const jobStatus = (job) => badge(job.status, STOPPING[job.stop] ?? job.status);
export const timeTaken = ({ started_at, finished_at }) =>
  started_at && finished_at && duration((new Date(finished_at) - new Date(started_at)) / 1000);

/** A measurement, by the name of its field. */
export const measure = (name, value) => (/label_error|error_rate/.test(name) ? percent : number)(value);

export function standing({ status, waiting, progress: { stage, epoch, fraction, seconds_left } }) {
  if (waiting) return `${waiting.position ? `Number ${count(waiting.position)} in the queue. ` : ""}${waiting.detail}`;
  const left = status === "running" && seconds_left != null && `${duration(seconds_left)} left`;
  const place = stage ? `${stage}${epoch ? `, epoch ${count(epoch)}` : ""}` : status === "running" && "starting";
  return [wholePercent(fraction), place, left].filter(Boolean).join(" · ");
}

function outcome({ result, error }) {
  const measured = result?.validation ?? result?.training ?? result ?? {};
  const telling = ["label_error", "error_rate", "log_likelihood", "description_length", "reconstruction_error"];
  const name = telling.find((each) => measured[each] != null);
  return error ? heading(error.code) : name && `${heading(name)} ${measure(name, measured[name])}`;
}

function progress(job) {
  if (job.finished_at) return h("div.meter", outcome(job));
  return h("div.meter", !job.waiting && bar(job.progress.fraction, "Progress"), h("small", standing(job)));
}

export const JOB_COLUMNS = {
  Job: (job) => named(job.id, jobName(job)),
  Status: jobStatus,
  Progress: progress,
  Submitted: (job) => when(job.created_at),
};
