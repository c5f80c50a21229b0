// Lets the borders between the panes be dragged.

import { byId } from "./dom.js";

const MIN_PANE = 120;
const panes = byId("panes");

/** Dragging `handle` shares the width of two neighbours anew. */
function makeSplitter(handle, leftName, rightName) {
  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const rectOf = (name) => byId(`${name}-pane`).getBoundingClientRect();
    const widths = Object.fromEntries(
      ["source", "ir", "graph"].map((name) => [name, rectOf(name).width]),
    );
    const both = widths[leftName] + widths[rightName];
    widths[leftName] = Math.min(
      both - MIN_PANE,
      Math.max(MIN_PANE, event.clientX - rectOf(leftName).left),
    );
    widths[rightName] = both - widths[leftName];
    for (const [name, width] of Object.entries(widths))
      panes.style.setProperty(`--${name}`, `${width}fr`);
  });
}

export function enableSplitters() {
  makeSplitter(byId("ir-splitter"), "source", "ir");
  makeSplitter(byId("graph-splitter"), "ir", "graph");
}
