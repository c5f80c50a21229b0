// Makes elements. Text only ever becomes text nodes: no markup is parsed anywhere.

export function byId(id) {
  return document.getElementById(id);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  // One at a time: a long listing has more rows than a call can have arguments.
  for (const child of children.flat()) element.append(child);
  return element;
}

/** An attribute whose value is a function listens to the event of that name. */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(attributes, ...children) {
  return html("button", { type: "button", ...attributes }, ...children);
}

export function replaceContent(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

/** The pieces of a row, the tinted ones each in an element that `make` gives. */
export function tinted(row, make, tag) {
  return row.pieces.map(({ tint, text }) => (tint ? make(tag, { class: tint }, text) : text));
}

/** Text in which `code` stands between backticks. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

/** Scrolls `element` into the middle of `pane` unless it can be seen. */
export function scrollTo(pane, element) {
  if (!element) return;
  const top = element.offsetTop - pane.scrollTop;
  if (top < 0 || top + element.offsetHeight > pane.clientHeight) {
    pane.scrollTop = element.offsetTop - pane.clientHeight / 2;
  }
}
