// Shows the page that the address names, or asks for a key.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { notify } from "./notice.js";
import { key, setKey } from "./session.js";

// Each module in pages/ exports a function from {id, query, user, signal} to its content. Leaving aborts the signal.
const PAGES = [
  [/^$/, "queue"],
  [/^\/jobs$/, "jobs"],
  [/^\/jobs\/new$/, "new-job"],
  [/^\/jobs\/(\w+)$/, "job"],
  [/^\/models$/, "models"],
  [/^\/models\/(\w[\w@.-]*)$/, "model"],
  [/^\/datasets$/, "datasets"],
  [/^\/datasets\/(\w+)$/, "dataset"],
];

const [main, nav, userName, signOut] = ["main", "nav", "#user", "#sign-out"].map((selector) =>
  document.querySelector(selector),
);
let visit = new AbortController();

async function content(signal) {
  nav.hidden = signOut.hidden = !key();
  if (!key()) {
    fill(userName);
    return (await import("./pages/sign-in.js")).default();
  }
  const [address, query] = location.hash.slice(1).split("?");
  const path = address.replace(/\/$/, "");
  const [pattern, name] = PAGES.find(([pattern]) => pattern.test(path)) ?? [];
  if (!name) return failure({ message: "There is no page at this address.", passing: false });
  const [user, { default: page }] = await Promise.all([get("/me"), import(`./pages/${name}.js`)]);
  fill(userName, user.name);
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${path.split("/")[1] ?? ""}` ? "page" : null;
  return page({ id: path.match(pattern)[1], query: new URLSearchParams(query), user, signal });
}

function failure(error) {
  const again = h("button", { onclick: () => location.reload() }, "Try again");
  const way = error.passing === false ? h("a", { href: "#/" }, "Go to the queue") : again;
  return h("div.alone", h("h1", "This page cannot be shown"), h("p.muted", error.message), way);
}

async function show() {
  visit.abort();
  document.querySelector("dialog")?.close(); // its question was about the page that is being left
  const { signal } = (visit = new AbortController());
  main.ariaBusy = true;
  const shown = await content(signal).catch(failure);
  if (signal.aborted) return;
  notify();
  fill(main, shown).ariaBusy = false;
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · Hypnic`;
  title.tabIndex = -1;
  (main.querySelector("[type=password]") ?? title).focus({ preventScroll: true });
  scrollTo(0, 0);
}

signOut.onclick = () => setKey(null);
addEventListener("hashchange", show);
addEventListener("keychange", show);
show();
