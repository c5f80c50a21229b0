// Pans and zooms the graph.

import { byId } from "./dom.js";
import { state } from "./state.js";

const BORDER = 24;
const MIN_SCALE = 0.02;
const MAX_SCALE = 3;
/** Below this, a graph opens at its top rather than whole. */
const READABLE_SCALE = 0.66;
/** A pointer that moves less than this is clicking. */
const DRAG_THRESHOLD = 4;

const surface = byId("graph");
const camera = { x: 0, y: 0, scale: 1 };

export function pan(dx, dy) {
  camera.x += dx;
  camera.y += dy;
  const transform = `translate(${camera.x} ${camera.y}) scale(${camera.scale})`;
  byId("scene").setAttribute("transform", transform);
}

/** Keeps the point under `x, y` in place. */
export function zoom(factor, x = surface.clientWidth / 2, y = surface.clientHeight / 2) {
  const scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, camera.scale * factor));
  const growth = scale / camera.scale - 1;
  camera.scale = scale;
  pan((camera.x - x) * growth, (camera.y - y) * growth);
}

/** Shows the whole graph, or as much of its top as `smallest` allows. */
export function fit(smallest = MIN_SCALE) {
  const { width, height, nodes, error } = state.graph;
  if (error) return;
  const room = {
    width: surface.clientWidth - 2 * BORDER,
    height: surface.clientHeight - 2 * BORDER,
  };
  camera.scale = Math.max(smallest, Math.min(1, room.width / width, room.height / height));
  const slack = room.width - width * camera.scale;
  const overEntry = room.width / 2 - (nodes[0].x + nodes[0].width / 2) * camera.scale;
  camera.x = BORDER + (slack >= 0 ? slack / 2 : Math.min(0, Math.max(slack, overEntry)));
  camera.y = BORDER;
  pan(0, 0);
}

export function resetCamera() {
  fit(READABLE_SCALE);
}

/** Brings a part of the scene to the middle unless it can be seen. */
export function reveal({ x, y, width, height }) {
  const shift = (start, length, offset, room) => {
    const [from, size] = [offset + start * camera.scale, length * camera.scale];
    if (from >= 0 && from + size <= room) return 0;
    return Math.max(BORDER, (room - size) / 2) - from;
  };
  pan(
    shift(x, width, camera.x, surface.clientWidth),
    shift(y, height, camera.y, surface.clientHeight),
  );
}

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
    event.preventDefault();
    const { left, top } = surface.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) {
      const step = Math.max(-30, Math.min(30, event.deltaY));
      zoom(Math.exp(-step / 120), event.clientX - left, event.clientY - top);
    } else {
      pan(-event.deltaX, -event.deltaY);
    }
  },
  { passive: false },
);
