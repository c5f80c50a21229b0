// What is shown and what is selected. Panes change it through these functions, and then redraw.

import {
  files,
  findings,
  functions,
  isLoaded,
  pathOf,
  readGraph,
  readListing,
  stages,
  statementFinder,
  whenAllIsLoaded,
} from "./data.js";

export const state = {
  fn: 0,
  stage: 0,
  view: "statements",
  /** The open finding, and the index of the step that is shown of it. */
  finding: null,
  step: 0,
  /** The selected source line, or 0. */
  line: 0,
  /** The row of the listing or the node that was picked, if the selection began there. */
  row: null,
  node: null,
  /** Of the picked block's parameters, the index of the only one to mark. */
  parameter: null,
  /** A name that was asked for and that no single function has. */
  unknown: null,

  // These follow from the others.
  statementLines: null,
  listing: null,
  graph: null,
  /** The graph of control flow that has the same nodes. */
  flow: null,
};

const listeners = [];

/** `listener` is told which changed of the function, the listing, the graph and the finding. */
export function subscribe(listener) {
  listeners.push(listener);
}

export function hasSource(fn = state.fn) {
  return files[functions[fn].file].hasSource;
}

export function viewsOf(fn) {
  return [...(hasSource(fn) ? ["statements"] : []), "blocks", "dominators", "regions"];
}

/** Whether the rows of the graph are lines of source, and not instructions. */
export function showsStatements() {
  return hasSource() && state.view !== "blocks";
}

function update(changes) {
  const next = { ...state, unknown: null, ...changes };
  if (!isLoaded(next.fn)) return whenAllIsLoaded(() => update(changes));
  const views = viewsOf(next.fn);
  if (!views.includes(next.view)) next.view = views[0];
  const differs = (key) => state.graph === null || next[key] !== state[key];
  const fn = differs("fn");
  const listing = fn || differs("stage");
  const graph = listing || differs("view");
  const changed = { fn, listing, graph, finding: differs("finding") };
  Object.assign(state, next, listing && { row: null }, graph && { node: null });
  if (fn) state.statementLines = statementFinder(state.fn);
  if (listing) state.listing = readListing(state.fn, state.stage);
  if (graph) {
    // Behind the regions, the first graph still answers for the selection.
    const drawn = state.view === "regions" ? views[0] : state.view;
    state.graph = readGraph(state.fn, state.stage, drawn);
    const isTree = state.view === "dominators";
    state.flow = isTree ? readGraph(state.fn, state.stage, views[0]) : state.graph;
  }
  for (const listener of listeners) listener(changed);
}

const NOTHING_PICKED = { line: 0, row: null, node: null, parameter: null };

/** Goes to a whole place at once, as an address gives it. */
export function showPlace(place) {
  update({ ...NOTHING_PICKED, finding: null, step: 0, ...place });
}

/** The open finding stays open in the functions that it passes. */
export function showFunction(fn, line = 0) {
  const { steps = [], related = [] } = findings[state.finding] ?? {};
  const stays = line > 0 && [...steps, ...related].some((step) => step.fn === fn);
  update({ ...NOTHING_PICKED, fn, line, finding: stays ? state.finding : null });
}

export function showStage(stage) {
  if (stage in stages) update({ stage });
}

export function showView(view) {
  update({ view });
}

/** Opens a finding at one of its steps, by default the last, which is the finding itself. */
export function showFinding(finding, step = findings[finding].steps.length - 1) {
  const { fn, line } = findings[finding].steps[step];
  const view = ["dominators", "regions"].includes(state.view) ? "statements" : state.view;
  const place = fn === null ? {} : { ...NOTHING_PICKED, fn, line };
  update({ ...place, view, finding, step });
}

export function selectLine(line) {
  update({ ...NOTHING_PICKED, line });
}

export function selectRow(row, parameter = null) {
  update({ ...NOTHING_PICKED, row, parameter, line: state.listing.rows[row].line });
}

export function selectNode(node, line = firstLine(node)) {
  update({ ...NOTHING_PICKED, node, line });
}

export function clearSelection() {
  update({ ...NOTHING_PICKED, finding: null });
}

function firstLine(node) {
  return state.graph.nodes[node].rows.find((row) => row.line)?.line ?? 0;
}

/** Whether a line belongs to the statement that is on another. */
export function sharesStatement(line, other) {
  const [first, last] = state.statementLines(other);
  return other > 0 && first <= line && line <= last;
}

export function isSelected(line) {
  return sharesStatement(line, state.line);
}

/** The nodes of the selection. A line in a `finally` is in several. */
export function selectedNodes() {
  const { nodes, nodeOfRow } = state.graph;
  if (state.node !== null) return [state.node];
  if (nodeOfRow[state.row] >= 0) return [nodeOfRow[state.row]];
  return [...nodes.keys()].filter((id) => nodes[id].rows.some((row) => isSelected(row.line)));
}

/** The nodes that the open finding's witness passes, in order. */
export function witnessPath() {
  return state.graph.error ? [] : pathOf(state.finding, state.fn, state.stage, state.view);
}

/** The open finding's steps that are in the function on show, each with its `index` and `mark`. */
export function stepsHere() {
  const { steps = [] } = findings[state.finding] ?? {};
  const mark = (index) => (index + 1 < steps.length ? String(index + 1) : "!");
  const all = steps.map((step, index) => ({ ...step, index, mark: mark(index) }));
  return all.filter((step) => step.fn === state.fn);
}
