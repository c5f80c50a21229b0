// How the window is shared out: the borders between the panes, the sidebar and the theme.

import { byId } from "./dom.js";

const MIN_PANE = 120;
const MIN_LISTING = 270;
const MIN_DETAILS = 48;
const KEY_STEP = 24;
const THEME_KEY = "anabranch-theme";

const panes = byId("panes");
const root = document.documentElement;

/** `moveTo` gets the coordinate on `axis` that the handle is dragged or keyed to. */
function makeSplitter(handle, axis, moveTo) {
  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (handle.hasPointerCapture(event.pointerId)) moveTo(event[axis]);
  });
  handle.addEventListener("keydown", (event) => {
    const keys = axis === "x" ? { ArrowLeft: -1, ArrowRight: 1 } : { ArrowUp: -1, ArrowDown: 1 };
    if (!(event.key in keys)) return;
    moveTo(handle.getBoundingClientRect()[axis] + keys[event.key] * KEY_STEP);
    event.stopPropagation();
    event.preventDefault();
  });
}

/** The user has moved a border between columns, which then stay as they are. */
let hasOwnColumns = false;

function setColumns(widths) {
  for (const [name, width] of Object.entries(widths)) {
    panes.style.setProperty(`--${name}`, `${width}fr`);
  }
}

/** Gives a wide graph what room the listings can spare. `wanted` has each pane's full width. */
export function fitColumns(wanted) {
  if (hasOwnColumns) return;
  const total = panes.clientWidth;
  const usual = { source: 0.33 * total, ir: 0.25 * total, graph: 0.42 * total };
  const spare = {
    source: Math.max(0, usual.source - Math.max(wanted.source, MIN_LISTING)),
    ir: Math.max(0, usual.ir - MIN_LISTING),
  };
  const lacking = Math.max(0, wanted.graph - usual.graph);
  const fromSource = Math.min(lacking, spare.source);
  const fromIr = Math.min(lacking - fromSource, spare.ir);
  const graph = usual.graph + fromSource + fromIr;
  setColumns({ source: usual.source - fromSource, ir: usual.ir - fromIr, graph });
}

/** Shares the width of two neighbours anew. */
function shareWidth(leftName, rightName, x) {
  const rectOf = (name) => byId(`${name}-pane`).getBoundingClientRect();
  const widths = Object.fromEntries(
    ["source", "ir", "graph"].map((name) => [name, rectOf(name).width]),
  );
  const both = widths[leftName] + widths[rightName];
  widths[leftName] = Math.min(both - MIN_PANE, Math.max(MIN_PANE, x - rectOf(leftName).left));
  widths[rightName] = both - widths[leftName];
  hasOwnColumns = true;
  setColumns(widths);
}

function resizeDetails(y) {
  const { bottom, height } = panes.getBoundingClientRect();
  const wanted = Math.min(height - MIN_PANE, Math.max(MIN_DETAILS, bottom - y));
  panes.style.setProperty("--details", `${wanted}px`);
}

makeSplitter(byId("ir-splitter"), "x", (x) => shareWidth("source", "ir", x));
makeSplitter(byId("graph-splitter"), "x", (x) => shareWidth("ir", "graph", x));
makeSplitter(byId("details-splitter"), "y", resizeDetails);

/** In a narrow window the sidebar lies over the panes, and only while it is in use. */
const narrow = matchMedia("(width < 900px)");

export function showSidebar(isShown) {
  root.classList.toggle("no-sidebar", !isShown);
  byId("menu").ariaExpanded = isShown;
}

export function toggleSidebar() {
  showSidebar(root.classList.contains("no-sidebar"));
}

function settleSidebar() {
  if (narrow.matches) showSidebar(false);
}

showSidebar(!narrow.matches);
narrow.addEventListener("change", () => showSidebar(!narrow.matches));
byId("shade").addEventListener("click", settleSidebar);
byId("sidebar").addEventListener(
  "click",
  ({ target }) => target.closest(".item") && settleSidebar(),
);
byId("search").addEventListener("keydown", ({ key }) => {
  if (key === "Enter" || key === "Escape") settleSidebar();
});

/** A browser may forbid storage to a local file. The theme then lasts until the next load. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function toggleTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || preferred) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, root.dataset.theme));
}

root.dataset.theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
