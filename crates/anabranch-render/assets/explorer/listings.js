// The source, the IR and the regions, as text.

import { BORDER } from "./camera.js";
import { findings, metrics, readRegions, sourceRows } from "./data.js";
import { button, byId, html, marked, replaceContent, scrollTo } from "./dom.js";
import { fitColumns } from "./layout.js";
import { markedNames, markedRows } from "./merges.js";
import {
  hasSource,
  isSelected,
  selectedNodes,
  selectLine,
  selectRow,
  showFinding,
  state,
  stepsHere,
} from "./state.js";

/** A name that is not an attribute. */
const NAME = /(?<![.\p{ID_Continue}])\p{ID_Continue}+/gu;

/** The columns that a row needs besides its text. */
const MARGIN = 10;

let shownSource = [];
let shownRegions = [];

function indentOf(row) {
  return row.pieces[0]?.text.match(/^ */)[0].length ?? 0;
}

/** A row's pieces. `marksOf` gives the ranges to mark in one, from its text, offset and tint. */
function rowContent(row, marksOf = () => []) {
  let offset = 0;
  return row.pieces.map(({ tint, text }) => {
    const content = marked(text, marksOf(text, offset, tint));
    offset += text.length;
    return tint ? html("span", { class: tint }, content) : content;
  });
}

function fillListing(pane, rows, select) {
  const digits = String(rows.reduce((most, row) => Math.max(most, row.line), 0)).length;
  pane.style.setProperty("--digits", digits);
  const elements = rows.map((row, index) => {
    const attributes = { class: "row", "data-line": row.line || "", click: () => select(index) };
    const element = html("div", attributes, rowContent(row));
    element.style.setProperty("--indent", indentOf(row));
    return element;
  });
  replaceContent(pane, elements);
  pane.scrollTo(0, 0);
}

/** Moves a method to the left edge. */
function dedent(rows) {
  const indent = rows.length > 0 ? indentOf(rows[0]) : 0;
  for (const row of rows.filter((row) => row.line && row.pieces.length > 0)) {
    row.pieces[0].text = row.pieces[0].text.slice(Math.min(indent, indentOf(row)));
  }
  return rows;
}

function fillSource() {
  byId("panes").classList.toggle("no-source", !hasSource());
  shownSource = dedent(sourceRows(state.fn));
  fillListing(byId("source"), shownSource, (index) => selectLine(shownSource[index].line));
  const lengthOf = (row) => row.pieces.reduce((sum, piece) => sum + piece.text.length, MARGIN);
  const longest = shownSource.reduce((most, row) => Math.max(most, lengthOf(row)), 0);
  fitColumns({ source: longest * metrics.column, graph: (state.graph.width ?? 0) + 2 * BORDER });
  const ends = findings.map(({ owner, steps }) => ({ owner, ...steps.at(-1) }));
  const own = ends.filter(({ owner, fn }) => owner === state.fn || fn === state.fn);
  const flagged = new Set(own.map((end) => end.line));
  for (const [index, { line }] of shownSource.entries()) {
    byId("source").children[index].classList.toggle("flagged", flagged.has(line));
  }
}

function fillIr() {
  const { error, rows } = state.listing;
  fillListing(byId("ir"), rows, selectRow);
  if (error) byId("ir").append(html("p", { class: "message" }, error));
  byId("ir-count").textContent = error ? "" : `${rows.length} rows`;
}

function fillRegions() {
  const isShown = state.view === "regions";
  byId("regions").hidden = !isShown;
  byId("graph-pane").classList.toggle("shows-regions", isShown);
  const { error, rows = [] } = isShown ? readRegions(state.fn, state.stage) : {};
  shownRegions = rows;
  fillListing(byId("regions"), rows, (index) => selectLine(rows[index].line));
  if (error) byId("regions").append(html("p", { class: "message" }, error));
}

function markRegions() {
  const pane = byId("regions");
  for (const [index, { line }] of shownRegions.entries()) {
    pane.children[index].classList.toggle("selected", isSelected(line));
  }
  scrollTo(pane, pane.querySelector(".selected"));
}

/** Writes a row anew if it has, or had, more than its text. */
function decorate(element, row, marksOf, extras = []) {
  const isDecorated = marksOf !== undefined || extras.length > 0;
  if (isDecorated || element.classList.contains("decorated")) {
    replaceContent(element, rowContent(row, marksOf), extras);
  }
  element.classList.toggle("decorated", isDecorated);
}

function stepPin({ index, mark, message }) {
  const click = (event) => {
    event.stopPropagation();
    showFinding(state.finding, index);
  };
  const kind = index === state.step ? "pin current" : "pin";
  return button({ class: kind, title: message.replaceAll("`", ""), click }, mark);
}

function namesIn(names) {
  return (text, _offset, tint) => {
    const found = tint ? [] : [...text.matchAll(NAME)].filter(([name]) => names.includes(name));
    return found.map((match) => [match.index, match.index + match[0].length]);
  };
}

function markSource() {
  const pane = byId("source");
  const steps = Map.groupBy(stepsHere(), (step) => step.line);
  const names = markedNames();
  for (const [index, row] of shownSource.entries()) {
    const element = pane.children[index];
    const note = state.listing.notes[row.line];
    element.classList.toggle("selected", isSelected(row.line));
    element.classList.toggle("noted", steps.has(row.line));
    decorate(element, row, names.has(row.line) ? namesIn(names.get(row.line)) : undefined, [
      ...(steps.get(row.line) ?? []).map(stepPin),
      ...(note ? [html("span", { class: "note" }, note)] : []),
    ]);
  }
  const current = shownSource.findIndex((row) => row.line && row.line === state.line);
  scrollTo(pane, pane.children[current] ?? pane.querySelector("mark")?.closest(".row"));
}

/** Of the ranges of a whole row, those that lie in one piece. */
function rangesIn(ranges) {
  return (text, offset) =>
    ranges
      .map(([start, end]) => [start - offset, end - offset])
      .filter(([start, end]) => start >= 0 && end <= text.length)
      .sort(([a], [b]) => a - b);
}

function markIr() {
  const pane = byId("ir");
  const nodes = new Set(selectedNodes());
  const marks = markedRows();
  for (const [index, row] of state.listing.rows.entries()) {
    const element = pane.children[index];
    element.classList.toggle("selected", isSelected(row.line));
    element.classList.toggle("in-node", nodes.has(state.graph.nodeOfRow[index]));
    element.classList.toggle("picked", index === state.row);
    decorate(element, row, marks.has(index) ? rangesIn(marks.get(index)) : undefined);
  }
  const kinds = [".picked", ".selected.in-node", ".selected", ".in-node"];
  scrollTo(pane, kinds.map((kind) => pane.querySelector(kind)).find(Boolean));
}

export function updateListings(changed) {
  if (changed.fn) fillSource();
  if (changed.listing) fillIr();
  if (changed.graph) fillRegions();
  markSource();
  markIr();
  markRegions();
}
