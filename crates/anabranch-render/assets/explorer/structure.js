// The loops and the dominators of the selection. A line of a `finally` body has a box for each
// copy, so the answers are about all the boxes of a line together.

import { selectedNodes, showsStatements, state } from "./state.js";

/** Equal for the boxes that are copies of each other. */
function copyKey(id) {
  const [{ line, pieces }] = state.flow.nodes[id].rows;
  return showsStatements() && line ? `${line} ${pieces.map((piece) => piece.text)}` : id;
}

function isReachable(id) {
  return id === 0 || state.flow.nodes[id].dominator !== null;
}

/** A node's strict dominators, the nearest first. */
function dominatorsOf(id) {
  const { nodes } = state.flow;
  const chain = [];
  for (let up = nodes[id].dominator; up !== null; up = nodes[up].dominator) chain.push(up);
  return chain;
}

/** One path from the entry to any of `targets` that avoids `avoided`, from its end backwards. */
function findPath(successors, targets, avoided) {
  const cameFrom = new Map([[0, null]]);
  for (const id of cameFrom.keys()) {
    if (targets.includes(id)) {
      const path = [];
      for (let at = cameFrom.get(id); at !== null; at = cameFrom.get(at)) path.push(at);
      return path;
    }
    for (const next of successors[id]) {
      if (!cameFrom.has(next) && !avoided.includes(next)) cameFrom.set(next, id);
    }
  }
  return null;
}

/** The boxes that every path to `targets` passes first, nearest first, each with its copies. */
function commonDominators(targets) {
  const { nodes, edges } = state.flow;
  const successors = nodes.map(() => []);
  for (const { from, to } of edges) successors[from].push(to);
  const copies = Map.groupBy(nodes.keys(), copyKey);
  const chains = targets.map((id) => new Set(dominatorsOf(id)));
  // Whatever is on every path is on this one.
  const candidates = new Set(findPath(successors, targets, []).map(copyKey));
  return [...candidates]
    .map((key) => copies.get(key).filter((id) => !targets.includes(id)))
    .filter((group) => {
      if (group.length > 1) return findPath(successors, targets, group) === null;
      return chains.every((chain) => chain.has(group[0]));
    });
}

/** The loops around a node, the innermost first. */
export function loopsAround(id) {
  const { nodes, loops } = state.flow;
  const chain = [];
  for (let loop = nodes[id].loop; loop !== null; loop = loops[loop].parent) chain.push(loop);
  return chain;
}

/** The headers of these loops, with one for all the copies of a loop. */
export function headersOf(loops) {
  const headers = loops.map((loop) => state.flow.loops[loop].header);
  return [...Map.groupBy(headers, copyKey).values()].map(([header]) => header);
}

/** What holds of the selected boxes that can run, or `null` if none can. */
export function selectedStructure() {
  const targets = state.flow.error ? [] : selectedNodes().filter(isReachable);
  if (targets.length === 0) return null;
  const chains = targets.map(loopsAround).sort((a, b) => b.length - a.length);
  return {
    dominators: commonDominators(targets),
    innermostLoops: chains.flatMap((chain) => chain.slice(0, 1)),
    loopHeaders: headersOf(chains.flat()),
  };
}
