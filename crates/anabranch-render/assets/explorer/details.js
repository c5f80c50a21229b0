// What is known about the selection: the open finding, facts, loops and dominators.

import { factsAt, findings, functions, statementLines } from "./data.js";
import { button, byId, html, prose, replaceContent } from "./dom.js";
import {
  dominatorsOf,
  loopsAround,
  selectedNodes,
  selectLine,
  selectNode,
  showFunction,
  state,
} from "./state.js";

function quiet(text) {
  return html("span", { class: "quiet" }, text);
}

function entry(name, key, items, otherwise) {
  const content = items.length > 0 ? items : quiet(otherwise);
  return [html("dt", { class: key }, name), html("dd", { id: key }, content)];
}

function lineLink(line, text = String(line)) {
  return button(
    { class: "link", title: `Go to line ${line}`, click: () => selectLine(line) },
    text,
  );
}

function nodeLink(node) {
  const [{ line, pieces }] = state.graph.nodes[node].rows;
  const title = line ? `line ${line}` : pieces[0].text.split(/[ (:]/)[0];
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
  const fn = functions[state.fn];
  if (!fn.facts) return entry("Facts", "facts", [], "too many to show here; use anabranch flow");
  const facts = factsAt(fn, state.line) ?? factsAt(fn, statementLines(state.line)[0]);
  if (!facts) return entry("Facts", "facts", [], "none: no code of this function runs here");
  return [
    ...entry("Live before", "live-before", variableChips(facts.liveBefore), "nothing"),
    ...entry("Live after", "live-after", variableChips(facts.liveAfter), "nothing"),
    ...entry("Reaching", "reaching", definitionChips(facts), "nothing"),
  ];
}

function structureEntries(node) {
  const dominators = dominatorsOf(node).map(nodeLink);
  const headers = loopsAround(node).map((loop) => nodeLink(state.graph.loops[loop].header));
  return [
    ...(state.view === "dominators" ? [] : entry("Inside loops", "loops", headers, "none")),
    ...entry("Dominators", "dominators", dominators, "none"),
  ];
}

/** The innermost function, nested in this one, that holds the selected line. */
function nestedEntries() {
  let found = null;
  for (let id = state.fn + 1; functions[id]?.depth > functions[state.fn].depth; id++) {
    const [first, last] = functions[id].lines;
    if (first <= state.line && state.line <= last) found = id;
  }
  if (found === null) return [];
  const click = () => showFunction(found, state.line);
  return entry("Open", "nested", [button({ class: "chip", click }, functions[found].qualname)]);
}

function selectionCard() {
  const [node] = selectedNodes();
  const entries = [
    ...(state.line ? [...nestedEntries(), ...factEntries()] : []),
    ...(node === undefined ? [] : structureEntries(node)),
  ];
  const heading = html("h2", {}, state.line ? `Line ${state.line}` : "Selection");
  return html("div", { class: "card" }, heading, html("dl", {}, entries));
}

function overviewCard() {
  const { loops, error } = state.graph;
  const headers = loops.map((loop) => nodeLink(loop.header));
  const hasLoops = !error && state.view !== "dominators";
  return html(
    "div",
    { class: "card" },
    html("h2", {}, "Overview"),
    html("dl", {}, hasLoops ? entry("Loops", "loops", headers, "none") : []),
    html(
      "p",
      { class: "quiet" },
      "Select a line, an instruction or a box to see what holds there.",
    ),
  );
}

function findingCard() {
  const { rule, message, line, witness, related } = findings[state.finding];
  const item = (mark, kind, note) =>
    html(
      "li",
      {},
      html("span", { class: kind }, mark),
      html("span", {}, prose(note.message), " ", lineLink(note.line, `line ${note.line}`)),
    );
  return html(
    "div",
    { id: "finding", class: "card" },
    html("h2", { class: "warning" }, rule),
    html(
      "ol",
      {},
      witness.map((note, index) => item(String(index + 1), "pin", note)),
      item("!", "pin", { message, line }),
      related.map((note) => item("·", "aside", note)),
    ),
  );
}

export function updateDetails() {
  const hasSelection = state.line > 0 || selectedNodes().length > 0;
  const finding = state.finding === null ? [] : [findingCard()];
  replaceContent(byId("details"), finding, hasSelection ? selectionCard() : overviewCard());
}
