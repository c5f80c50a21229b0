// Draws the graph from ready-made geometry.

import { metrics } from "./data.js";
import { byId, replaceContent, svg, tinted } from "./dom.js";
import { selectNode, selectRow, showsStatements, state } from "./state.js";

const [PADDING_X, PADDING_Y] = metrics.padding;

/** The elements on show. */
export const drawn = { nodes: [], bands: [], edges: [], labels: [] };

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

/** What a row of a box stands for: a line of source, and among instructions a row of the IR. */
function subjectOf(node, index) {
  const subject = node.subjects[index];
  if (showsStatements()) return { line: subject, row: null };
  return { line: state.listing.rows[subject].line, row: subject };
}

function drawNode(node, id) {
  const { kind, x, y, width, height, radius } = node;
  const bands = node.rows.map((_, index) => {
    const place = { x: 1, y: rowTop(index), width: width - 2, height: metrics.row };
    const area = { x, y: y + place.y, width, height: metrics.row };
    const element = svg("rect", { class: "band", ...place });
    return { element, node: id, area, ...subjectOf(node, index) };
  });
  const click = ({ target }) => {
    const band = bands.find((band) => band.element === target);
    if (band && band.row !== null) selectRow(band.row);
    else selectNode(id, band?.line || undefined);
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

export function drawGraph() {
  const { error } = state.graph;
  const nodes = state.graph.nodes.map(drawNode);
  Object.assign(drawn, {
    nodes: nodes.map((node) => node.element),
    bands: nodes.flatMap((node) => node.bands),
    edges: state.graph.edges.map(drawEdge),
    labels: state.graph.edges.map(drawLabel),
  });
  replaceContent(byId("scene"), drawn.edges, drawn.nodes, drawn.labels);
  squeezeText();
  byId("graph-message").hidden = !error;
  byId("graph-message").textContent = error ?? "";
}
