// The source and the IR, as text.

import { findings, functions, hasSource, sourceRows } from "./data.js";
import { byId, html, replaceContent, scrollTo, tinted } from "./dom.js";
import { isSelected, selectedNodes, selectLine, selectRow, state } from "./state.js";

let shownSource = [];

function indentOf(row) {
  return row.pieces[0]?.text.match(/^ */)[0].length ?? 0;
}

function fillListing(pane, rows, select) {
  const digits = String(rows.reduce((most, row) => Math.max(most, row.line), 0)).length;
  pane.style.setProperty("--digits", digits);
  const elements = rows.map((row, index) => {
    const attributes = { class: "row", "data-line": row.line || "", click: () => select(index) };
    const element = html("div", attributes, tinted(row, html, "span"));
    element.style.setProperty("--indent", indentOf(row));
    return element;
  });
  replaceContent(pane, elements);
  pane.scrollTo(0, 0);
}

/** Moves a method to the left edge. */
function dedent(rows) {
  const indent = rows.length > 0 ? indentOf(rows[0]) : 0;
  for (const row of rows.filter((row) => row.pieces.length > 0)) {
    row.pieces[0].text = row.pieces[0].text.slice(Math.min(indent, indentOf(row)));
  }
  return rows;
}

function fillSource() {
  shownSource = dedent(sourceRows(functions[state.fn]));
  fillListing(byId("source"), shownSource, (index) => selectLine(shownSource[index].line));
  for (const { line } of findings.filter((finding) => finding.owner === state.fn)) {
    byId("source").children[line - shownSource[0]?.line]?.classList.add("flagged");
  }
}

function fillIr() {
  const { error } = functions[state.fn].stages[state.stage];
  fillListing(byId("ir"), state.listing, selectRow);
  if (error) byId("ir").append(html("p", { class: "message" }, error));
  byId("ir-count").textContent = error ? "" : `${state.listing.length} rows`;
}

function markSource() {
  const pane = byId("source");
  const notes = new Set(findings[state.finding]?.witness.map((note) => note.line));
  for (const [index, { line }] of shownSource.entries()) {
    pane.children[index].classList.toggle("selected", isSelected(line));
    pane.children[index].classList.toggle("noted", notes.has(line));
  }
  scrollTo(pane, pane.children[state.line - shownSource[0]?.line]);
}

function markIr() {
  const pane = byId("ir");
  const nodes = new Set(selectedNodes());
  for (const [index, { line }] of state.listing.entries()) {
    const { classList } = pane.children[index];
    classList.toggle("selected", isSelected(line));
    classList.toggle("in-node", nodes.has(state.graph.nodeOfRow[index]));
    classList.toggle("picked", index === state.row);
  }
  const kinds = [".picked", ".selected.in-node", ".selected", ".in-node"];
  scrollTo(pane, kinds.map((kind) => pane.querySelector(kind)).find(Boolean));
}

export function updateListings(changed) {
  if (changed.fn && hasSource) fillSource();
  if (changed.listing) fillIr();
  markSource();
  markIr();
}
