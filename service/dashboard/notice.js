// The one line above the page that tells of a failure. Empty, it is hidden.

export function notify(text = "") {
  document.querySelector("#notice").textContent = text;
}
