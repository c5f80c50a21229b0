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
  for (const child of children.flat(Number.POSITIVE_INFINITY)) element.append(child);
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

export function quiet(text) {
  return html("span", { class: "quiet" }, text);
}

/** A term and its items, for a `dl`. */
export function entry(name, key, items, otherwise) {
  const content = items.length > 0 ? items : quiet(otherwise);
  return [html("dt", { class: key }, name), html("dd", { id: key }, content)];
}

/** The text, with each `[start, end]` of `ranges`, which are in order, in a `mark`. */
export function marked(text, ranges) {
  let at = 0;
  const parts = ranges.flatMap(([start, end]) => {
    const before = text.slice(at, start);
    at = end;
    return [before, html("mark", {}, text.slice(start, end))];
  });
  return [...parts, text.slice(at)];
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
