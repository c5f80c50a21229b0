// Draws the graph from ready-made geometry, and marks the selection and the witness on it.

import { resetCamera, reveal } from "./camera.js";
import { findings, metrics, statementLines } from "./data.js";
import { byId, replaceContent, svg, tinted } from "./dom.js";
import {
  dominatorsOf,
  isSelected,
  loopsAround,
  selectedNodes,
  selectNode,
  state,
  witnessPath,
} from "./state.js";

const [PADDING_X, PADDING_Y] = metrics.padding;
const PIN_RADIUS = 9;

/** The elements on show. */
let drawn = { nodes: [], bands: [], edges: [], labels: [], pins: null };

function rowTop(index) {
  return PADDING_Y + index * metrics.row;
}

function drawText(node, row, index) {
  const y = rowTop(index) + metrics.baseline;
  const x = PADDING_X + (node.margin ? node.margin + 2 : 0) * metrics.column;
  const text = svg("text", { x, y }, tinted(row, svg, "tspan"));
  if (!row.line) return [text];
  const margin = PADDING_X + node.margin * metrics.column;
  return [svg("text", { class: "number", x: margin, y }, String(row.line)), text];
}

function drawNode(node, id) {
  const { kind, x, y, width, height, radius } = node;
  let line = 0;
  const bands = node.rows.map((row, index) => {
    // A wrapped row goes with the one above it.
    if (row.line || !row.pieces[0]?.text.startsWith("    ")) line = row.line;
    const place = { x: 1, y: rowTop(index), width: width - 2, height: metrics.row };
    return { element: svg("rect", { class: "band", ...place }), node: id, line, ...place };
  });
  const click = ({ target }) => {
    selectNode(id, bands.find((band) => band.element === target)?.line || undefined);
  };
  const element = svg(
    "g",
    { class: kind, transform: `translate(${x} ${y})`, click },
    svg("rect", { class: "frame", width, height, rx: radius }),
    bands.map((band) => band.element),
    node.rows.flatMap((row, index) => drawText(node, row, index)),
  );
  return { element, bands };
}

function drawEdge({ kind, line, head }) {
  return svg(
    "g",
    { class: kind },
    svg("path", { class: "line", d: line }),
    svg("path", { d: head }),
  );
}

function drawLabel({ kind, label }) {
  if (!label) return svg("g");
  const [text, [x, y], width] = label;
  const height = metrics.labelHeight;
  return svg(
    "g",
    { class: `${kind} label` },
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 3 }),
    svg("text", { x, y: y + 3.5 }, text),
  );
}

/** Text from a fallback font can be wider than was measured. */
function squeezeText() {
  for (const [id, element] of drawn.nodes.entries()) {
    for (const text of element.querySelectorAll("text")) {
      if (!/[^ -~]/.test(text.textContent)) continue;
      const room = state.graph.nodes[id].width - PADDING_X - text.getAttribute("x");
      if (text.getComputedTextLength() <= room) continue;
      text.setAttribute("textLength", room);
      text.setAttribute("lengthAdjust", "spacingAndGlyphs");
    }
  }
}

function drawGraph() {
  const { error } = state.graph;
  const nodes = state.graph.nodes.map(drawNode);
  drawn = {
    nodes: nodes.map((node) => node.element),
    bands: nodes.flatMap((node) => node.bands),
    edges: state.graph.edges.map(drawEdge),
    labels: state.graph.edges.map(drawLabel),
    pins: svg("g"),
  };
  replaceContent(byId("scene"), drawn.edges, drawn.nodes, drawn.labels, drawn.pins);
  squeezeText();
  byId("graph-message").hidden = !error;
  byId("graph-message").textContent = error ?? "";
  resetCamera();
}

function markSelection() {
  const selected = selectedNodes();
  const [first] = selected;
  const dominators = new Set(first === undefined ? [] : dominatorsOf(first));
  const [loop] = first === undefined ? [] : loopsAround(first);
  for (const [id, element] of drawn.nodes.entries()) {
    element.classList.toggle("selected", selected.includes(id));
    element.classList.toggle("dominator", dominators.has(id));
    element.classList.toggle("in-loop", loopsAround(id).includes(loop));
  }
  for (const band of drawn.bands) band.element.classList.toggle("selected", isSelected(band.line));
  if (first === undefined) return;
  const { x, y, width } = state.graph.nodes[first];
  const band = drawn.bands.find((band) => band.node === first && isSelected(band.line));
  reveal({ x, y: y + (band?.y ?? 0) - PADDING_Y, width, height: metrics.row + 2 * PADDING_Y });
}

/** Numbers beside the rows that the witness's notes are about, and a mark at the finding. */
function drawPins(path) {
  const { witness, line } = findings[state.finding];
  const marks = witness.map((note, index) => ({ line: note.line, text: String(index + 1) }));
  const onRow = new Map();
  let reached = 0;
  return [...marks, { line, text: "!" }].flatMap(({ line, text }) => {
    const [first, last] = statementLines(line);
    const bands = drawn.bands.filter((band) => first <= band.line && band.line <= last);
    const bandIn = (node) => bands.find((band) => band.node === node);
    const step =
      text === "!" ? path.length - 1 : path.findIndex((node, at) => at >= reached && bandIn(node));
    reached = Math.max(reached, step);
    const band = bandIn(path[step]) ?? bands[0];
    if (!band) return [];
    const earlier = onRow.get(band) ?? 0;
    onRow.set(band, earlier + 1);
    const node = state.graph.nodes[band.node];
    const x = node.x + node.width + (2 * earlier + 0.3) * (PIN_RADIUS + 1);
    const transform = `translate(${x} ${node.y + band.y + band.height / 2})`;
    const circle = svg("circle", { r: PIN_RADIUS });
    return svg("g", { class: "pin", transform }, circle, svg("text", { y: 4 }, text));
  });
}

function markWitness() {
  const path = witnessPath();
  const passed = new Set(path);
  const taken = new Set(path.map((node, step) => `${path[step - 1]} ${node}`));
  byId("scene").classList.toggle("has-witness", path.length > 0);
  for (const [id, element] of drawn.nodes.entries()) {
    element.classList.toggle("witness", passed.has(id));
  }
  for (const [id, { from, to }] of state.graph.edges.entries()) {
    drawn.edges[id].classList.toggle("witness", taken.has(`${from} ${to}`));
    drawn.labels[id].classList.toggle("witness", taken.has(`${from} ${to}`));
  }
  replaceContent(drawn.pins, state.finding === null ? [] : drawPins(path));
}

export function updateGraph(changed) {
  if (changed.graph) drawGraph();
  markSelection();
  markWitness();
}
