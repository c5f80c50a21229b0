// The buttons and the keys.

import { fit, pan, resetCamera, zoom } from "./camera.js";
import { findings, functions, stages, statementLines } from "./data.js";
import { button, byId, html, replaceContent } from "./dom.js";
import { stepFunction } from "./sidebar.js";
import {
  clearSelection,
  selectLine,
  selectRow,
  showFinding,
  showStage,
  showView,
  state,
  views,
} from "./state.js";

const ZOOM_STEP = 1.25;
const PAN_STEP = 60;
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Goes to the next or previous statement that has code. */
function stepLine(step) {
  const starts = state.listing.map((row) => statementLines(row.line)[0]).filter(Boolean);
  const lines = [...new Set(starts)].sort((a, b) => step * (a - b));
  const [current] = statementLines(state.line);
  const next = lines.find((line) => current === 0 || step * (line - current) > 0);
  if (next) selectLine(next);
}

function stepRow(step) {
  const first = state.listing.findIndex((row) => row.line === state.line);
  const row = state.row === null ? Math.max(first, 0) : state.row + step;
  if (row in state.listing) selectRow(row);
}

function nextFinding() {
  if (findings.length > 0) showFinding(((state.finding ?? -1) + 1) % findings.length);
}

function nextView() {
  showView(views[(views.indexOf(state.view) + 1) % views.length]);
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

function toggleExceptions() {
  byId("exceptions").ariaPressed = !byId("graph").classList.toggle("no-exceptions");
}

function toggleWide() {
  byId("wide").ariaPressed = byId("panes").classList.toggle("wide");
  resetCamera();
}

/** Each has its keys, what it does, and the button that does the same if there is one. */
const COMMANDS = [
  [["/"], "Find a function", () => byId("search").select()],
  [["n"], "Next function", () => stepFunction(1)],
  [["p"], "Previous function", () => stepFunction(-1)],
  [["j", "ArrowDown"], "Next statement", () => stepLine(1)],
  [["k", "ArrowUp"], "Previous statement", () => stepLine(-1)],
  [["J"], "Next instruction", () => stepRow(1)],
  [["K"], "Previous instruction", () => stepRow(-1)],
  [["f"], "Next finding", nextFinding],
  [["Escape"], "Clear the selection", clearSelection],
  [["]"], "Next stage", () => showStage(state.stage + 1)],
  [["["], "Previous stage", () => showStage(state.stage - 1)],
  [["v"], "Next view", nextView],
  [["e"], "Show or hide exception edges", toggleExceptions, "exceptions"],
  [["w"], "Widen the graph", toggleWide, "wide"],
  [["+", "="], "Zoom in", () => zoom(ZOOM_STEP), "zoom-in"],
  [["-"], "Zoom out", () => zoom(1 / ZOOM_STEP), "zoom-out"],
  [["0"], "Fit the graph", () => fit(), "zoom-fit"],
  [["t"], "Light or dark", toggleTheme, "theme"],
  [["?"], "This list", () => byId("keys").showModal(), "help"],
];

document.addEventListener("keydown", (event) => {
  // AltGr, which many layouts need for brackets, counts as Ctrl and Alt together.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
  if (isShortcut || event.target === byId("search") || byId("keys").open) return;
  const direction = PAN_KEYS[event.key];
  const command = COMMANDS.find(([keys]) => keys.includes(event.key));
  if (direction && !event.altKey && (event.shiftKey || event.target === byId("graph"))) {
    pan(direction[0] * PAN_STEP, direction[1] * PAN_STEP);
  } else if (command) {
    command[2]();
  } else {
    return;
  }
  event.preventDefault();
});

function keyEntry(keys, meaning) {
  const names = { ArrowDown: "↓", ArrowUp: "↑", Escape: "Esc" };
  const caps = keys.map((key) => html("kbd", {}, names[key] ?? key));
  return [html("dt", {}, caps), html("dd", {}, meaning)];
}

for (const [, , action, id] of COMMANDS) byId(id)?.addEventListener("click", action);
replaceContent(
  byId("key-list"),
  COMMANDS.flatMap(([keys, meaning]) => keyEntry(keys, meaning)),
  keyEntry(["Shift", "arrows"], "Pan, as dragging and the wheel do"),
  keyEntry(["Ctrl", "wheel"], "Zoom"),
);
replaceContent(
  byId("stages"),
  stages.map((name, stage) => button({ click: () => showStage(stage) }, name)),
);
replaceContent(
  byId("views"),
  views.map((view) =>
    button({ click: () => showView(view) }, view[0].toUpperCase() + view.slice(1)),
  ),
);
byId("exceptions").ariaPressed = true;

export function updateControls() {
  const { qualname } = functions[state.fn];
  const cut = qualname.lastIndexOf(".") + 1;
  const scope = html("span", { class: "quiet" }, qualname.slice(0, cut));
  replaceContent(byId("title"), scope, qualname.slice(cut));
  for (const [id, current] of [
    ["stages", state.stage],
    ["views", views.indexOf(state.view)],
  ]) {
    for (const [index, item] of [...byId(id).children].entries())
      item.ariaPressed = index === current;
  }
}
