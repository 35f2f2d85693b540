// Buttons that call the API.

import { remove } from "../api.js";
import { h } from "../dom.js";
import { notify } from "../notice.js";

/** It ignores presses while it works, yet is not disabled, which would lose the keyboard's place. */
export function action(text, work, kind = "") {
  async function onclick({ currentTarget: button }) {
    if (button.ariaBusy) return;
    button.ariaBusy = true;
    notify();
    try {
      await work();
    } catch (error) {
      notify(error.message);
    }
    button.ariaBusy = null;
  }
  return h("button", { type: "button", class: kind, onclick }, text);
}

/** For what cannot be undone. */
export function grave(text, question, consequence, work) {
  return action(text, async () => (await confirmed(text, question, consequence)) && work(), "danger");
}

export function deletion(name, path, consequence) {
  return grave("Delete", `Delete ${name}?`, consequence, async () => {
    await remove(path);
    location.replace(`#/${path.split("/")[1]}`);
  });
}

function confirmed(text, question, consequence) {
  const answer = (kind, words, value) => h(`button.${kind}`, { onclick: () => dialog.close(value) }, words);
  const answers = h("div.actions", answer("plain", "Go back", ""), answer("danger", text, "yes"));
  const dialog = h("dialog", { "aria-label": question }, h("h2", question), h("p.muted", consequence), answers);
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
