import { everything, get, post } from "../api.js";
import { h, update } from "../dom.js";
import { bytes, count, duration, number, percent, plural, shortId } from "../format.js";
import { live } from "../live.js";
import { action } from "../parts/actions.js";
import { badge, bar, card, empty, figures, header, link, newJobLink } from "../parts/blocks.js";
import { JOB_COLUMNS } from "../parts/jobs.js";
import { table } from "../parts/tables.js";

const sum = (items, name) => items.reduce((total, item) => total + item[name], 0);
const outOf = (part, whole) => [part, whole && h("small", `of ${whole}`)];

export default async function queuePage({ user, signal }) {
  const page = h("div.stack");
  const changeWorker = (worker, verb) => post(`/workers/${worker.id}/${verb}`).then(refresh);

  async function show() {
    const [{ jobs, shares }, workers] = await Promise.all([get("/queue"), everything("/workers")]);
    const [own, ready] = [shares[0], workers.filter((worker) => worker.status === "ready")];
    const noJobs = empty("You have none running or waiting. ", h("a", { href: "#/jobs" }, "See finished jobs"));
    update(
      page,
      header("Queue", { actions: newJobLink("New job", {}, "primary") }),
      figures({
        "Your running jobs": outOf(count(own.running), user.max_running),
        "Your queued jobs": count(own.queued),
        "Busy slots": outOf(count(sum(ready, "busy_slots")), count(sum(ready, "slots"))),
        "Your storage": outOf(bytes(user.usage.bytes), user.max_bytes && bytes(user.max_bytes)),
      }),
      card("Your jobs", table(jobs, JOB_COLUMNS, noJobs)),
      card("Shares", sharesTable(shares)),
      card("Workers", workersTable(workers, user, changeWorker)),
    );
  }

  const refresh = await live(show, 2, signal);
  return page;
}

function sharesTable(shares) {
  const total = sum(shares, "device_seconds") || 1;
  const columns = {
    User: (share) => share.user ?? h("em", "everyone else"),
    "Recent device time": ({ device_seconds: seconds }) =>
      h("div.meter", bar(seconds / total, "Share"), h("small", `${percent(seconds / total)} · ${duration(seconds)}`)),
    Weight: (share) => number(share.weight),
    Running: (share) => count(share.running),
    Queued: (share) => count(share.queued),
  };
  const rule = "A free slot goes to whoever has had the least time for their weight. Time counts half with each hour.";
  return [table(shares, columns), h("small.below", rule)];
}

function workersTable(workers, user, change) {
  const running = (job) =>
    h("div", job.user === user.name ? link(job.id) : [h("code", shortId(job.id)), ` ${job.user}`]);
  const control = (worker) =>
    (worker.status === "ready" && action("Drain", () => change(worker, "drain"))) ||
    (worker.status === "drained" && action("Resume", () => change(worker, "resume")));
  const columns = {
    Worker: (worker) => [h("div", `${worker.host} · ${worker.device}`), h("small", worker.platform)],
    Status: (worker) => badge(worker.status),
    Busy: (worker) => `${worker.busy_slots} of ${plural(worker.slots, "slot")}`,
    "Free memory": (worker) => `${bytes(worker.free_bytes)} of ${bytes(worker.total_bytes)}`,
    [user.is_admin ? "Jobs" : "Your jobs"]: (worker) => worker.jobs.map(running),
    ...(user.is_admin && { Control: control }),
  };
  return table(
    workers,
    columns,
    empty("There is none, so jobs will wait. Start one with ", h("code", "hypnic worker"), "."),
  );
}
