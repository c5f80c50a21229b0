// Pans and zooms the graph.

import { byId } from "./dom.js";
import { state } from "./state.js";

export const BORDER = 24;
const MIN_SCALE = 0.02;
const MAX_SCALE = 3;
/** The least scale that the page chooses by itself. Text then has 11 px. */
const READABLE_SCALE = 11 / 12;
/** A pointer that moves less than this is clicking. */
const DRAG_THRESHOLD = 4;

const surface = byId("graph");
const camera = { x: 0, y: 0, scale: 1 };
const watchers = [];
let size = { width: 0, height: 0 };

export function onCameraMove(watcher) {
  watchers.push(watcher);
}

export function paneSize() {
  return byId("viewport").getBoundingClientRect();
}

/** Where a point of the scene is in the pane. */
export function toPane({ x, y }) {
  return { x: camera.x + x * camera.scale, y: camera.y + y * camera.scale };
}

export function pan(dx, dy) {
  camera.x += dx;
  camera.y += dy;
  const transform = `translate(${camera.x} ${camera.y}) scale(${camera.scale})`;
  byId("scene").setAttribute("transform", transform);
  size = paneSize();
  for (const watcher of watchers) watcher();
}

/** Keeps the point under `x, y` in place. */
export function zoom(factor, x = paneSize().width / 2, y = paneSize().height / 2) {
  const scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, camera.scale * factor));
  const growth = scale / camera.scale - 1;
  camera.scale = scale;
  pan((camera.x - x) * growth, (camera.y - y) * growth);
}

/** The offset along one axis that centres on `middle` without showing more than the graph. */
function offsetAround(middle, length, room) {
  const slack = room - 2 * BORDER - length * camera.scale;
  if (slack >= 0) return BORDER + slack / 2;
  return Math.min(BORDER, Math.max(BORDER + slack, room / 2 - middle * camera.scale));
}

function lookAt(x, y) {
  const [{ width, height }, room] = [state.graph, paneSize()];
  camera.x = offsetAround(x, width, room.width);
  camera.y = Math.min(BORDER, offsetAround(y, height, room.height));
  pan(0, 0);
}

/** Shows the whole graph, or as much of its top as `smallest` allows. */
export function fit(smallest = MIN_SCALE) {
  const { width, height, nodes, error } = state.graph;
  if (error) return;
  const room = paneSize();
  const whole = Math.min((room.width - 2 * BORDER) / width, (room.height - 2 * BORDER) / height);
  camera.scale = Math.max(smallest, Math.min(1, whole));
  lookAt(nodes[0].x + nodes[0].width / 2, 0);
}

export function resetCamera() {
  fit(READABLE_SCALE);
}

/** Brings these parts of the scene into view, along each axis on which they all fit. */
export function reveal(...areas) {
  const room = paneSize();
  const shift = (axis, length) => {
    const starts = areas.map((area) => toPane(area)[axis]);
    const ends = areas.map((area, index) => starts[index] + area[length] * camera.scale);
    const [from, to] = [Math.min(...starts), Math.max(...ends)];
    const spare = room[length] - (to - from);
    if ((from >= 0 && to <= room[length]) || (spare < 0 && areas.length > 1)) return 0;
    // A small step is easier to follow than a jump to the middle.
    const margin = Math.max(0, Math.min(spare / 2, room[length] / 6));
    return from < 0 || spare < 0 ? margin - from : room[length] - margin - to;
  };
  pan(shift("x", "width"), shift("y", "height"));
}

/** Keeps the zoom over a change of graph, and the first statement in sight in its place. */
export function carryOver(oldNodes) {
  const room = paneSize();
  const isInSight = (node) => {
    const { x, y } = toPane({ x: node.x + node.width / 2, y: node.y + node.height });
    return x >= 0 && x <= room.width && y >= 0 && toPane(node).y <= room.height;
  };
  const before = oldNodes.find(isInSight) ?? oldNodes[0];
  const line = before.rows.find((row) => row.line)?.line;
  const { nodes } = state.graph;
  const same = nodes.filter((node) => node.rows.some((row) => row.line === line));
  const distance = (node) => Math.hypot(node.x - before.x, node.y - before.y);
  const [after = nodes[0]] = same.sort((a, b) => distance(a) - distance(b));
  const dx = before.x + before.width / 2 - (after.x + after.width / 2);
  const { x, y } = toPane({ x: dx, y: before.y - after.y });
  lookAt((room.width / 2 - x) / camera.scale, (room.height / 2 - y) / camera.scale);
}

new ResizeObserver(() => pan((paneSize().width - size.width) / 2, 0)).observe(byId("viewport"));

let drag = null;

surface.addEventListener("pointerdown", (event) => {
  if (event.button === 0 && event.isPrimary) drag = { x: event.clientX, y: event.clientY };
});

surface.addEventListener("pointermove", (event) => {
  if (!drag || !event.isPrimary || event.buttons === 0) return;
  const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
  if (!surface.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
  // With the pointer captured, the click that ends the drag reaches no node.
  surface.setPointerCapture(event.pointerId);
  drag = { x: event.clientX, y: event.clientY };
  pan(dx, dy);
});

surface.addEventListener("pointerup", () => {
  drag = null;
});

// A pinch on a trackpad arrives as the wheel with Ctrl held.
surface.addEventListener(
  "wheel",
  (event) => {
    const isZoom = event.ctrlKey || event.metaKey;
    const panes = byId("panes");
    // Where the panes are stacked, the wheel has to get past the graph.
    if (!isZoom && panes.scrollHeight > panes.clientHeight) return;
    event.preventDefault();
    const { left, top } = paneSize();
    if (isZoom) {
      const step = Math.max(-30, Math.min(30, event.deltaY));
      zoom(Math.exp(-step / 120), event.clientX - left, event.clientY - top);
    } else {
      pan(-event.deltaX, -event.deltaY);
    }
  },
  { passive: false },
);
