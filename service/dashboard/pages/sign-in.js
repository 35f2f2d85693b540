import { get } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "../parts/forms.js";
import { setKey } from "../session.js";

export default function signInPage() {
  // It has no name, so no fault could put it in an address.
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const hint = [
    "Ask the admin for one. The admin's own is in ",
    h("code", "admin.key"),
    " in the server's home folder.",
  ];

  async function signIn() {
    const key = input.value.trim();
    if (!/^[!-~]+$/.test(key)) throw new Error("This is not an API key. One begins with hypnic_ and has no spaces.");
    await get("/me", { as: key });
    setKey(key);
  }
  return h("div.card.alone", h("h1", "Sign in"), form(field("API key", input, hint), "Sign in", signIn));
}
