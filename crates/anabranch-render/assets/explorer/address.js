// Keeps the page's address on what is shown, so that links, reloading and Back all work.

import { findings, functions, isReport, stages } from "./data.js";
import { button, byId, html, quiet, replaceContent } from "./dom.js";
import { fullName, functionsNamed, searchFunctions } from "./search.js";
import { showFunction, showPlace, state, viewsOf } from "./state.js";

const MAX_SUGGESTIONS = 12;

/** The address of what was shown last, with its selection, and whether an address is being read. */
let lastAddress = "";
let isReading = false;

/** The full name, with the line if an earlier function has the same name. */
function nameInAddress(id) {
  const name = fullName(functions[id]);
  const isFirst = functions.findIndex((fn) => fullName(fn) === name) === id;
  const encoded = encodeURIComponent(name).replaceAll("%2F", "/").replaceAll("%3A", ":");
  return isFirst ? encoded : `${encoded}:${functions[id].lines[0]}`;
}

function currentAddress(line = 0) {
  const { fn, stage, view, finding, step } = state;
  const query = new URLSearchParams({
    ...(stage > 0 && { stage: stages.indexOf(stages[stage]) < stage ? stage : stages[stage] }),
    ...(view !== viewsOf(fn)[0] && { view }),
    ...(finding !== null && { finding: finding + 1, step: step + 1 }),
    ...(line > 0 && { line }),
  });
  return `#${nameInAddress(fn)}${query.size > 0 ? `?${query}` : ""}`;
}

function placeOfQuery(query) {
  const stage = Math.max(0, stages.indexOf(query.get("stage")));
  const place = { stage: query.get("stage") in stages ? Number(query.get("stage")) : stage };
  const finding = query.get("finding") - 1;
  if (finding in findings) {
    const { steps } = findings[finding];
    const step = query.get("step") - 1 in steps ? query.get("step") - 1 : steps.length - 1;
    Object.assign(place, { finding, step, line: steps[step].line });
  }
  const line = Number.parseInt(query.get("line"), 10);
  return { ...place, view: query.get("view"), ...(line > 0 && { line }) };
}

function firstPlace() {
  if (isReport) return placeOfQuery(new URLSearchParams("finding=1"));
  const firstDefinition = functions.findIndex((fn) => fn.kind === "function");
  return { fn: findings[0]?.steps.at(-1).fn ?? Math.max(firstDefinition, 0) };
}

function placeOfAddress() {
  const [target, query] = location.hash.slice(1).split("?");
  // Unlike `decodeURIComponent`, this takes a stray `%`.
  const decoded = new URLSearchParams(`name=${target.replace(/[+&]/g, encodeURIComponent)}`);
  const [, name, line] = decoded.get("name").match(/^(.*?)(?::(\d+))?$/s);
  const place = {
    ...placeOfQuery(new URLSearchParams(query)),
    ...(!name && !query && firstPlace()),
  };
  if (!name) return { fn: findings[place.finding]?.steps[place.step].fn ?? 0, ...place };
  const holdsLine = (id) => functions[id].lines[0] <= line && line <= functions[id].lines[1];
  const found = functionsNamed(name).filter((id) => !line || holdsLine(id));
  const names = new Set(found.map((id) => fullName(functions[id])));
  return names.size === 1 ? { ...place, fn: found[0] } : { unknown: decoded.get("name") };
}

export function showAddressed() {
  isReading = true;
  showPlace(placeOfAddress());
  isReading = false;
}

/** Says that no function, or more than one, has the name that was asked for. */
function explainUnknown() {
  const name = state.unknown.replace(/:\d+$/, "");
  const named = name === state.unknown ? functionsNamed(name) : [];
  const choices = named.length > 0 ? named : searchFunctions(name.split(/[.:]/).at(-1));
  const choice = (id) =>
    button({ class: "chip", click: () => showFunction(id) }, fullName(functions[id]));
  const verdict = named.length > 0 ? "Several functions are named " : "No function here is named ";
  replaceContent(
    byId("notice"),
    html("p", {}, verdict, html("code", {}, state.unknown), "."),
    isReport && named.length === 0
      ? quiet("A report has only the functions that findings touch.")
      : [],
    choices.slice(0, MAX_SUGGESTIONS).map(choice),
  );
}

/** Another function or finding is a new entry of the history, and anything less is not. */
export function updateAddress(changed) {
  const wasUnknown = !byId("notice").hidden;
  byId("notice").hidden = state.unknown === null;
  if (state.unknown !== null) return explainUnknown();
  const isNew = changed.fn || (changed.finding && state.finding !== null);
  if (!isReading && (isNew || wasUnknown)) {
    if (!wasUnknown) history.replaceState(null, "", lastAddress);
    history.pushState(null, "", currentAddress());
  } else if (location.hash !== currentAddress()) {
    history.replaceState(null, "", currentAddress());
  }
  lastAddress = currentAddress(state.line);
}
