// The searchable list of functions, and the list of findings with its filters.

import { files, findings, functions, isReport } from "./data.js";
import { button, byId, html, marked, prose, quiet, replaceContent, scrollTo } from "./dom.js";
import { fullName, searchFunctions, searchWords } from "./search.js";
import { showFinding, showFunction, state } from "./state.js";

const MAX_SHOWN_DEPTH = 6;
const ITEMS_AT_ONCE = 50;
const search = byId("search");

/** What findings can be filtered by, with the word for no filter. */
const FILTERS = [
  ["rule", "All rules", (finding) => finding.rule],
  ["level", "All levels", (finding) => finding.level],
  ["file", "All files", fileOf],
];

/** The ids that the search and the filters have left, in the order of the lists. */
const listed = { functions: [], findings: [] };
const items = { functions: new Map(), findings: new Map() };
const makers = {};
const findingsByOwner = Map.groupBy(findings, (finding) => finding.owner);

function fileOf({ owner }) {
  return files[functions[owner].file].name;
}

function withMatch(text, words) {
  const word = words.findLast((word) => text.toLowerCase().includes(word));
  const start = text.toLowerCase().indexOf(word);
  return marked(text, word ? [[start, start + word.length]] : []);
}

/** Outside the tree of a whole file, the scope stands under the name, so that neither is cut. */
function functionItem(id, words) {
  const fn = functions[id];
  const count = findingsByOwner.get(id)?.length;
  const isFlat = isReport || words.length > 0;
  const scope = fullName(fn)
    .slice(0, -fn.name.length)
    .replace(/(\.|::)$/, "");
  const item = button(
    { class: `item ${fn.kind}`, title: fullName(fn), click: () => showFunction(id) },
    html("span", { class: "name" }, withMatch(fn.name, words)),
    count ? html("span", { class: "badge", title: "Findings" }, String(count)) : [],
    quiet(fn.depth > 0 ? String(fn.lines[0]) : ""),
    isFlat && scope ? html("span", { class: "scope" }, withMatch(scope, words)) : [],
  );
  const depth = isFlat ? 0 : Math.min(Math.max(fn.depth - 1, 0), MAX_SHOWN_DEPTH);
  item.style.setProperty("--depth", depth);
  return item;
}

function findingItem(id) {
  const { rule, level, steps } = findings[id];
  const { line, message } = steps.at(-1);
  return button(
    { class: "item finding", click: () => showFinding(id) },
    html("span", { class: "name warning" }, rule),
    quiet(`${level} · ${line}`),
    html("span", { class: "summary" }, prose(message)),
  );
}

/** Makes sure that a list has its first `count` items. */
function extendList(name, count) {
  const [ids, made, [makeItem, headingOf]] = [listed[name], items[name], makers[name]];
  while (made.size < Math.min(count, ids.length)) {
    const [id, previous] = [ids[made.size], ids[made.size - 1]];
    made.set(id, makeItem(id));
    byId(name).append(...[headingOf(id, previous), made.get(id)].flat());
  }
}

/** A long list grows from frame to frame, as laying it out at once would hold the page up. */
function growList(name, ids) {
  if (listed[name] !== ids) return;
  extendList(name, items[name].size + ITEMS_AT_ONCE);
  if (items[name].size === ids.length) return;
  requestAnimationFrame(() => setTimeout(() => growList(name, ids)));
}

function fillList(name, ids, total, makeItem, headingOf = () => []) {
  [listed[name], items[name], makers[name]] = [ids, new Map(), [makeItem, headingOf]];
  replaceContent(byId(name));
  byId(name).scrollTop = 0;
  growList(name, ids);
  markCurrent(name);
  return ids.length < total ? `${ids.length} of ${total}` : String(total || "none");
}

function listFunctions() {
  const [ids, words] = [searchFunctions(search.value), searchWords(search.value)];
  const count = fillList("functions", ids, functions.length, (id) => functionItem(id, words));
  byId("function-count").textContent = count;
  byId("sidebar").classList.toggle("searching", words.length > 0);
}

function fileHeading(id, previous) {
  const name = fileOf(findings[id]);
  const isNew = isReport && (previous === undefined || fileOf(findings[previous]) !== name);
  return isNew ? html("h3", {}, name) : [];
}

function listFindings() {
  const passes = (id) =>
    FILTERS.every(([key, , of]) => ["", of(findings[id])].includes(byId(`${key}-filter`).value));
  const ids = [...findings.keys()].filter(passes);
  const count = fillList("findings", ids, findings.length, findingItem, fileHeading);
  byId("finding-count").textContent = count;
}

function filterControl([key, all, of]) {
  const groups = [...Map.groupBy(findings, of)];
  const options = groups.map(([value, { length }]) =>
    html("option", { value }, `${value} (${length})`),
  );
  const attributes = {
    id: `${key}-filter`,
    "aria-label": `Filter by ${key}`,
    change: listFindings,
  };
  const control = html("select", attributes, html("option", { value: "" }, all), options);
  control.hidden = isReport ? groups.length === 0 : groups.length < 2;
  return control;
}

/** Goes to the next or previous function that the search has left. */
export function stepFunction(by) {
  const at = listed.functions.indexOf(state.fn);
  const next = listed.functions[at < 0 ? 0 : at + by];
  if (next !== undefined) showFunction(next);
}

/** Goes to the next or previous finding that the filters have left, and round at the ends. */
export function stepFinding(by) {
  const ids = listed.findings;
  const at = ids.indexOf(state.finding);
  if (ids.length > 0) showFinding(ids.at(at < 0 ? Math.min(by, 0) : (at + by) % ids.length));
}

/** The arrows have moved on from the best match since the text last changed. */
let hasMoved = false;

search.addEventListener("input", () => {
  hasMoved = false;
  listFunctions();
});
search.addEventListener("keydown", (event) => {
  const [best] = listed.functions;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    if (hasMoved || best === state.fn) stepFunction(event.key === "ArrowDown" ? 1 : -1);
    else if (best !== undefined) showFunction(best);
    hasMoved = true;
    event.preventDefault();
  } else if (event.key === "Enter") {
    if (!hasMoved && best !== undefined) showFunction(best);
    search.blur();
  } else if (event.key === "Escape") {
    search.value = "";
    listFunctions();
    search.blur();
  }
});

function markCurrent(name) {
  const current = name === "findings" ? state.finding : state.unknown === null && state.fn;
  extendList(name, listed[name].indexOf(current) + ITEMS_AT_ONCE / 2);
  byId(name).querySelector("[aria-current]")?.removeAttribute("aria-current");
  items[name].get(current)?.setAttribute("aria-current", "true");
  return items[name].get(current);
}

replaceContent(byId("filters"), FILTERS.map(filterControl));
listFunctions();
listFindings();

export function updateSidebar(changed) {
  const [fn, finding] = [markCurrent("functions"), markCurrent("findings")];
  if (changed.fn) scrollTo(byId("functions"), fn);
  if (changed.finding) scrollTo(byId("findings"), finding);
}
