// Calls to the HTTP API. A refusal is thrown as a Problem, whose message is the server's own account of it.

import { key, setKey } from "./session.js";

const UNREACHABLE = "The server cannot be reached.";

class Problem extends Error {
  constructor(status, text) {
    super(status ? (detail(text) ?? `The server answered with status ${status}.`) : UNREACHABLE);
    this.status = status;
  }

  /** Whether the same call may work later. */
  get passing() {
    return !this.status || this.status === 429 || this.status >= 500;
  }
}

function detail(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return null; // a proxy's page
  }
}

const lost = () => Promise.reject(new Problem());

function refusal(status, text, sentKey) {
  if (status === 401 && sentKey === key()) setKey(null);
  return new Problem(status, text);
}

async function request(method, path, body, { as = key(), headers = {} } = {}) {
  headers = { Authorization: `Bearer ${as}`, "Content-Type": "application/json", ...headers };
  const call = { method, headers, body: JSON.stringify(body), cache: "no-store" };
  const reply = await fetch(`v1${path}`, call).catch(lost);
  if (!reply.ok) throw refusal(reply.status, await reply.text().catch(lost), as);
  return reply;
}

const json = (reply) => reply.json().catch(lost);

export const get = (path, options) => request("GET", path, undefined, options).then(json);
export const post = (path, body, options) => request("POST", path, body, options).then(json);
export const patch = (path, body) => request("PATCH", path, body).then(json);
export const remove = (path) => request("DELETE", path);

export const description = () => fetch("openapi.json").then(json, lost);

/** Null for what has been deleted, or is someone else's. */
export const find = (path) => get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export async function everything(path) {
  let page = await get(`${path}?limit=1000`);
  const items = page.data;
  while (page.has_more) {
    page = await get(`${path}?limit=1000&after=${items.at(-1).id}`);
    items.push(...page.data);
  }
  return items;
}

export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request("GET", path)).blob().catch(lost));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Not by `fetch`, which cannot tell how much has been sent. */
export function upload(path, form, showFraction) {
  return new Promise((resolve, reject) => {
    const [call, as] = [new XMLHttpRequest(), key()];
    call.open("POST", `v1${path}`);
    call.setRequestHeader("Authorization", `Bearer ${as}`);
    call.upload.onprogress = ({ loaded, total }) => showFraction(loaded / total);
    call.onloadend = () =>
      call.status === 201 ? resolve(JSON.parse(call.response)) : reject(refusal(call.status, call.response, as));
    call.send(form);
  });
}
