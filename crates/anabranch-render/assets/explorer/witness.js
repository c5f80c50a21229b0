// The card of the open finding, and stepping through its witness.

import { files, findings, functions } from "./data.js";
import { button, html, prose, quiet } from "./dom.js";
import { showFinding, showFunction, state } from "./state.js";

/** Goes to the next or previous step, and from either end round to the other. */
export function stepWitness(by) {
  if (state.finding === null) return;
  const { length } = findings[state.finding].steps;
  showFinding(state.finding, (state.step + by + length) % length);
}

/** Where a step is, with as much as sets it apart from the finding's own place. */
function placeOf({ fn, file: lacking, line }) {
  if (lacking) return `${lacking}:${line}`;
  const home = findings[state.finding].steps.at(-1).fn;
  if (fn === null || fn === home) return `line ${line}`;
  const { file, qualname } = functions[fn];
  if (file === functions[home].file) return `line ${line}, in ${qualname}`;
  return `${files[file].name}:${line}, in ${qualname}`;
}

function stepItem(step, mark, attributes, click) {
  const isShown = step.fn !== null;
  const place = isShown ? button({ class: "link" }, placeOf(step)) : quiet(placeOf(step));
  const text = html("span", {}, prose(step.message), " ", place);
  return html("li", isShown ? { ...attributes, click } : attributes, mark, text);
}

function stepButton(by, title, text) {
  return button({ class: "icon", title, "aria-label": title, click: () => stepWitness(by) }, text);
}

export function findingCard() {
  const { rule, level, steps, related } = findings[state.finding];
  const items = steps.map((step, index) => {
    const isCurrent = index === state.step;
    const text = index + 1 < steps.length ? String(index + 1) : "!";
    const mark = html("span", { class: isCurrent ? "pin current" : "pin" }, text);
    const attributes = isCurrent ? { "aria-current": "step" } : {};
    return stepItem(step, mark, attributes, () => showFinding(state.finding, index));
  });
  const asides = related.map((note) => {
    const mark = html("span", { class: "aside" }, "·");
    return stepItem(note, mark, {}, () => showFunction(note.fn, note.line));
  });
  const arrows = [stepButton(-1, "Previous step (,)", "‹"), stepButton(1, "Next step (.)", "›")];
  const heading = html(
    "h2",
    { class: "warning" },
    rule,
    " ",
    html("span", { class: "count" }, level),
  );
  return html(
    "div",
    { id: "finding", class: "card" },
    html("header", {}, heading, steps.length > 1 ? arrows : []),
    html("ol", {}, items, asides),
  );
}
