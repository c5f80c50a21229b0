// What is shown and what is selected. Panes change it through these functions, and then redraw.

import {
  findings,
  functions,
  hasSource,
  listingRows,
  readGraph,
  stages,
  statementLines,
} from "./data.js";

export const views = [...(hasSource ? ["statements"] : []), "blocks", "dominators"];

export const state = {
  fn: 0,
  stage: 0,
  view: views[0],
  finding: null,
  /** The selected source line, or 0. */
  line: 0,
  /** The row of the listing or the node that was picked, if the selection began there. */
  row: null,
  node: null,
  listing: [],
  graph: null,
};

const listeners = [];

/** `listener` is told what changed: the function, the listing, the graph, or only the selection. */
export function subscribe(listener) {
  listeners.push(listener);
}

function update(changes) {
  const differs = (key) => state.graph === null || (key in changes && changes[key] !== state[key]);
  const fn = differs("fn");
  const listing = fn || differs("stage");
  const graph = listing || differs("view");
  if (listing) state.row = null;
  if (graph) state.node = null;
  Object.assign(state, changes);
  const stage = functions[state.fn].stages[state.stage];
  if (listing) state.listing = listingRows(stage);
  if (graph) state.graph = readGraph(stage, state.view);
  for (const listener of listeners) listener({ fn, listing, graph });
}

const NOTHING_PICKED = { line: 0, row: null, node: null };

export function showFunction(fn, line = 0) {
  update({ ...NOTHING_PICKED, fn, line, finding: null });
}

/** A witness is a path through the function as it was checked, so other stages drop it. */
export function showStage(stage) {
  if (stage in stages) update({ stage, finding: stage === 0 ? state.finding : null });
}

export function showView(view) {
  update({ view });
}

export function showFinding(finding) {
  const { owner, line } = findings[finding];
  const view = state.view === "dominators" ? views[0] : state.view;
  update({ ...NOTHING_PICKED, fn: owner, stage: 0, view, finding, line });
}

export function selectLine(line) {
  update({ ...NOTHING_PICKED, line });
}

export function selectRow(row) {
  update({ ...NOTHING_PICKED, row, line: state.listing[row].line });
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

/** Whether a line belongs to the selected statement. */
export function isSelected(line) {
  const [first, last] = statementLines(state.line);
  return state.line > 0 && first <= line && line <= last;
}

/** The nodes of the selection. A line in a `finally` can be in several. */
export function selectedNodes() {
  const { nodes, nodeOfRow } = state.graph;
  if (state.node !== null) return [state.node];
  if (nodeOfRow[state.row] >= 0) return [nodeOfRow[state.row]];
  const all = [...nodes.keys()].filter((id) => nodes[id].rows.some((row) => isSelected(row.line)));
  const last = witnessPath().at(-1);
  return all.includes(last) ? [last] : all;
}

/** The nodes that the open finding's witness passes, in order. */
export function witnessPath() {
  return (!state.graph.error && findings[state.finding]?.paths[state.view]) || [];
}

/** A node's strict dominators, the nearest first. */
export function dominatorsOf(node) {
  const { nodes } = state.graph;
  const chain = [];
  for (let up = nodes[node].dominator; up !== null; up = nodes[up].dominator) chain.push(up);
  return chain;
}

/** The loops around a node, the innermost first. */
export function loopsAround(node) {
  const { nodes, loops } = state.graph;
  const chain = [];
  for (let loop = nodes[node].loop; loop !== null; loop = loops[loop].parent) chain.push(loop);
  return chain;
}
