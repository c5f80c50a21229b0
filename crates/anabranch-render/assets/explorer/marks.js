// Marks the selection and the witness on the graph, and keeps them in view.

import { carryOver, resetCamera, reveal } from "./camera.js";
import { byId } from "./dom.js";
import { drawGraph, drawn } from "./graph.js";
import { markedRows } from "./merges.js";
import { drawPins, PIN_PITCH } from "./pins.js";
import {
  isSelected,
  selectedNodes,
  sharesStatement,
  state,
  stepsHere,
  witnessPath,
} from "./state.js";
import { loopsAround, selectedStructure } from "./structure.js";

/** The nodes of the graph that the camera was last set for. */
let framed = [];

function markSelection(selected) {
  const { dominators = [], innermostLoops = [] } = selectedStructure() ?? {};
  const dominating = new Set(dominators.flat());
  const isInLoop = (id) => loopsAround(id).some((loop) => innermostLoops.includes(loop));
  for (const [id, { classList }] of drawn.nodes.entries()) {
    classList.toggle("selected", selected.includes(id));
    classList.toggle("dominator", dominating.has(id));
    classList.toggle("in-loop", innermostLoops.length > 0 && isInLoop(id));
  }
  const related = markedRows();
  for (const { element, line, row } of drawn.bands) {
    element.classList.toggle("selected", isSelected(line) || (row !== null && row === state.row));
    element.classList.toggle("related", related.has(row));
  }
}

/** The steps that have a row in this graph, each with the `band` of the copy that the path takes. */
function placeSteps(path) {
  let reached = 0;
  return stepsHere().flatMap((step) => {
    const bands = drawn.bands.filter((band) => sharesStatement(band.line, step.line));
    const bandIn = (node) => {
      const own = bands.filter((band) => band.node === node);
      return own.find((band) => band.line === step.line) ?? own[0];
    };
    const isNext = (node, at) => at >= reached && bandIn(node);
    const at = step.mark === "!" ? path.findLastIndex(bandIn) : path.findIndex(isNext);
    reached = Math.max(reached, at);
    const band = bandIn(path[at]) ?? bandIn(bands[0]?.node);
    return band ? [{ ...step, band }] : [];
  });
}

/** Without a path, as in a function that the witness only visits, the steps' boxes are marked. */
function markWitness(path, steps) {
  const passed = new Set([...path, ...steps.map((step) => step.band.node)]);
  const taken = new Set(path.map((node, step) => `${path[step - 1]} ${node}`));
  byId("scene").classList.toggle("has-witness", path.length > 0);
  for (const [id, element] of drawn.nodes.entries()) {
    element.classList.toggle("witness", passed.has(id));
  }
  for (const [id, { from, to }] of state.graph.edges.entries()) {
    drawn.edges[id].classList.toggle("witness", taken.has(`${from} ${to}`));
    drawn.labels[id].classList.toggle("witness", taken.has(`${from} ${to}`));
  }
  drawPins(steps);
}

/** The start of a row, with room for the pins before it. */
function startOf({ area }, width = area.width) {
  const [left, above] = [state.finding === null ? 0 : 2 * PIN_PITCH, PIN_PITCH / 2];
  const size = { width: left + Math.min(width, area.width), height: area.height + 2 * above };
  return { x: area.x - left, y: area.y - above, ...size };
}

/** The row that the selection is about. */
function focus(selected, steps) {
  const step = steps.find((step) => step.index === state.step && step.line === state.line);
  if (step && selected.includes(step.band.node)) return step.band;
  const bands = drawn.bands.filter((band) => band.node === selected[0]);
  const picked = bands.find((band) => band.row !== null && band.row === state.row);
  return picked ?? bands.find((band) => isSelected(band.line)) ?? bands[0];
}

export function updateGraph(changed) {
  if (changed.graph) drawGraph();
  if (changed.fn) framed = [];
  if (changed.graph && !state.graph.error) {
    if (framed.length > 0) carryOver(framed);
    else resetCamera();
    framed = state.graph.nodes;
  }
  const [selected, path] = [selectedNodes(), witnessPath()];
  const steps = placeSteps(path);
  markSelection(selected);
  markWitness(path, steps);

  const band = focus(selected, steps);
  if (band) reveal(startOf(band));
  if ((changed.finding || changed.graph) && steps.length > 1) {
    reveal(...steps.map((step) => startOf(step.band, 4 * PIN_PITCH)));
  }
}
