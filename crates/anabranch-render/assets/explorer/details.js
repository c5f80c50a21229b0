// What is known about the selection: facts, loops and dominators, beside the open finding.

import { factsAt, functions, hasFacts, stages } from "./data.js";
import { button, byId, entry, html, replaceContent, scrollTo } from "./dom.js";
import { mergeEntries } from "./merges.js";
import { selectedNodes, selectLine, selectNode, showFunction, state } from "./state.js";
import { headersOf, selectedStructure } from "./structure.js";
import { findingCard } from "./witness.js";

function lineLink(line, text = String(line)) {
  return button(
    { class: "link", title: `Go to line ${line}`, click: () => selectLine(line) },
    text,
  );
}

function nodeLink(node) {
  const [{ line, pieces }] = state.flow.nodes[node].rows;
  const [word] = pieces[0].text.split(/[ (:]/);
  const isEnd = pieces[0].tint === "m" && word === "leave";
  const title = line ? `${isEnd ? "end of" : "line"} ${line}` : word;
  return button({ class: "chip", click: () => selectNode(node) }, title);
}

function variableChips(facts) {
  const names = new Set(facts.map((fact) => fact.name));
  return [...names].map((name) => html("span", { class: "chip" }, name));
}

function definitionSite({ kind, line }) {
  if (kind === "deletion" && line) return lineLink(line, `del ${line}`);
  if (kind === "assignment" && line) return lineLink(line);
  return html("span", { class: kind === "unbound" ? "warning" : "quiet" }, kind);
}

/** One chip for each variable. Those that are only ever unbound matter only if they are live. */
function definitionChips({ reaching, liveBefore }) {
  const sites = new Map();
  for (const fact of reaching) {
    if (!sites.has(fact.name)) sites.set(fact.name, new Map());
    sites.get(fact.name).set(`${fact.kind} ${fact.line}`, fact);
  }
  const live = new Set(liveBefore.map((fact) => fact.name));
  return [...sites]
    .map(([name, facts]) => [name, [...facts.values()].sort((a, b) => a.line - b.line)])
    .filter(([name, facts]) => live.has(name) || facts.some((fact) => fact.kind !== "unbound"))
    .map(([name, facts]) => {
      const links = facts.flatMap((fact) => [" ", definitionSite(fact)]);
      return html("span", { class: "chip" }, name, links);
    });
}

function factEntries() {
  if (!hasFacts(state.fn)) {
    return entry("Facts", "facts", [], "too many to show here; use anabranch flow");
  }
  const facts = factsAt(state.fn, state.statementLines(state.line));
  if (!facts) return entry("Facts", "facts", [], "none: no code of this function runs here");
  return [
    ...entry("Live before", "live-before", variableChips(facts.liveBefore), "nothing"),
    ...entry("Live after", "live-after", variableChips(facts.liveAfter), "nothing"),
    ...entry("Reaching", "reaching", definitionChips(facts), "nothing"),
  ];
}

/** What the passes so far have made of the selected statement. */
function noteEntries() {
  const [first, last] = state.statementLines(state.line);
  const notes = [];
  for (let line = first; line <= last; line++) notes.push(state.listing.notes[line] ?? []);
  const items = notes.flat().map((note) => html("span", { class: "f" }, note));
  return items.length > 0 ? entry(`After ${stages[state.stage]}`, "fate", items) : [];
}

function structureEntries() {
  const structure = selectedStructure();
  if (!structure) return [];
  const dominators = structure.dominators.map(([node]) => nodeLink(node));
  return [
    ...entry("Inside loops", "loops", structure.loopHeaders.map(nodeLink), "none"),
    ...entry("Dominators", "dominators", dominators, "none"),
  ];
}

/** The innermost function, nested in this one, that holds the selected line. */
function nestedEntries() {
  const { file, depth } = functions[state.fn];
  const holdsLine = ({ lines: [first, last] }) => first <= state.line && state.line <= last;
  const found = functions.findLastIndex(
    (fn) => fn.file === file && fn.depth > depth && holdsLine(fn),
  );
  if (found < 0) return [];
  const click = () => showFunction(found, state.line);
  return entry("Open", "nested", [button({ class: "chip", click }, functions[found].qualname)]);
}

function selectionTitle() {
  if (!state.line && state.row !== null) {
    return state.listing.rows[state.row].pieces[0].text.match(/^block\d+/)?.[0] ?? "Instruction";
  }
  if (!state.line) return "Selection";
  const [first, last] = state.statementLines(state.line);
  return first === last ? `Line ${first}` : `Lines ${first}–${last}`;
}

function selectionCard() {
  const entries = [
    mergeEntries(),
    state.line ? [noteEntries(), nestedEntries(), factEntries()] : [],
    structureEntries(),
  ];
  const hasOldFacts = state.line > 0 && state.stage > 0;
  const remark = hasOldFacts ? html("span", { class: "count" }, "facts before any pass") : [];
  const heading = html("h2", {}, selectionTitle(), " ", remark);
  return html("div", { class: "card" }, heading, html("dl", {}, entries));
}

function overviewCard() {
  const { loops, error } = state.flow;
  const headers = headersOf([...loops.keys()])
    .sort((a, b) => a - b)
    .map(nodeLink);
  return html(
    "div",
    { class: "card" },
    html("h2", {}, "Overview"),
    html("dl", {}, error ? [] : entry("Loops", "loops", headers, "none")),
    html(
      "p",
      { class: "quiet" },
      "Select a line, an instruction or a box to see what holds there.",
    ),
  );
}

export function updateDetails(changed) {
  const hasSelection = state.line > 0 || state.row !== null || selectedNodes().length > 0;
  const scrolled = changed.finding ? 0 : byId("finding")?.scrollTop;
  const finding = state.finding === null ? [] : [findingCard()];
  replaceContent(byId("details"), finding, hasSelection ? selectionCard() : overviewCard());
  for (const card of finding) {
    card.scrollTop = scrolled;
    scrollTo(card, card.querySelector("[aria-current]"));
  }
}
