// Building the page. Strings only ever become text nodes and attribute values, so users' text is never markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** An element. `attributes` may be left out, and those that begin with "on" are handlers. */
export function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (key.startsWith("on")) element[key] = value;
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Like `fill`, but keeps the nodes that it can, and with them the reader's focus, selection and scrolling. */
export function update(element, ...children) {
  const focused = document.activeElement;
  patchChildren(element, h("div", children));
  if (!focused.isConnected) document.querySelector("h1").focus({ preventScroll: true });
  return element;
}

function patchChildren(shown, wanted) {
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((node, index) => (old[index] ? patch(old[index], node) : shown.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}

function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown instanceof Text) return shown.data === wanted.data || (shown.data = wanted.data);
  for (const name of shown.getAttributeNames())
    if (!wanted.hasAttribute(name) && name !== "aria-busy") shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  shown.onclick = wanted.onclick;
  patchChildren(shown, wanted);
}
