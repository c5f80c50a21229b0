// The buttons and the keys.

import { fit, pan, resetCamera, zoom } from "./camera.js";
import { files, functions, isReport, stages } from "./data.js";
import { button, byId, html, quiet, replaceContent } from "./dom.js";
import { showSidebar, toggleSidebar, toggleTheme } from "./layout.js";
import { stepFinding, stepFunction } from "./sidebar.js";
import {
  clearSelection,
  selectLine,
  selectRow,
  showStage,
  showView,
  state,
  viewsOf,
} from "./state.js";
import { stepWitness } from "./witness.js";

const ZOOM_STEP = 1.25;
const PAN_STEP = 60;
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Goes to the next or previous statement, which after a pass may have only a note. */
function stepLine(step) {
  const { statementLines, listing } = state;
  const all = [...listing.rows.map((row) => row.line), ...Object.keys(listing.notes).map(Number)];
  const starts = all.map((line) => statementLines(line)[0]).filter(Boolean);
  const lines = [...new Set(starts)].sort((a, b) => step * (a - b));
  const [current] = statementLines(state.line);
  const next = lines.find((line) => current === 0 || step * (line - current) > 0);
  if (next) selectLine(next);
}

function stepRow(step) {
  const first = state.listing.rows.findIndex((row) => row.line === state.line);
  const row = state.row === null ? Math.max(first, 0) : state.row + step;
  if (row in state.listing.rows) selectRow(row);
}

function nextView() {
  const views = viewsOf(state.fn);
  showView(views[(views.indexOf(state.view) + 1) % views.length]);
}

function startSearch() {
  showSidebar(true);
  byId("search").focus();
  byId("search").select();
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
  [["/"], "Find a function", startSearch],
  [["n"], "Next function", () => stepFunction(1)],
  [["p"], "Previous function", () => stepFunction(-1)],
  [["j", "ArrowDown"], "Next statement", () => stepLine(1)],
  [["k", "ArrowUp"], "Previous statement", () => stepLine(-1)],
  [["J"], "Next instruction", () => stepRow(1)],
  [["K"], "Previous instruction", () => stepRow(-1)],
  [["f"], "Next finding", () => stepFinding(1)],
  [["F"], "Previous finding", () => stepFinding(-1)],
  [[".", "ArrowRight"], "Next step of the witness", () => stepWitness(1)],
  [[",", "ArrowLeft"], "Previous step of the witness", () => stepWitness(-1)],
  [["Escape"], "Clear the selection", clearSelection],
  [["]"], "Next stage", () => showStage(state.stage + 1)],
  [["["], "Previous stage", () => showStage(state.stage - 1)],
  [["v"], "Next view", nextView],
  [["e"], "Show or hide exception edges", toggleExceptions, "exceptions"],
  [["w"], "Widen the graph", toggleWide, "wide"],
  [["+", "="], "Zoom in", () => zoom(ZOOM_STEP), "zoom-in"],
  [["-"], "Zoom out", () => zoom(1 / ZOOM_STEP), "zoom-out"],
  [["0"], "Fit the graph", () => fit(), "zoom-fit"],
  [["b"], "Show or hide the sidebar", toggleSidebar, "menu"],
  [["t"], "Light or dark", toggleTheme, "theme"],
  [["?"], "This list", () => byId("keys").showModal(), "help"],
];

function onKey(event) {
  // AltGr, which many layouts need for brackets, counts as Ctrl and Alt together.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
  const direction = PAN_KEYS[event.key];
  const isBrowsers = isShortcut || (direction && event.altKey);
  if (isBrowsers || event.target.matches("input, select") || byId("keys").open) return;
  const command = COMMANDS.find(([keys]) => keys.includes(event.key));
  if (direction && (event.shiftKey || event.target === byId("graph"))) {
    pan(direction[0] * PAN_STEP, direction[1] * PAN_STEP);
  } else if (command) {
    command[2]();
  } else {
    return;
  }
  event.preventDefault();
}

function keyEntry(keys, meaning) {
  const names = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
  const caps = keys.map((key) => html("kbd", {}, names[key] ?? key));
  return [html("dt", {}, caps), html("dd", {}, meaning)];
}

export function enableControls() {
  document.addEventListener("keydown", onKey);
  for (const [, , action, id] of COMMANDS) byId(id)?.addEventListener("click", action);
  replaceContent(
    byId("key-list"),
    COMMANDS.map(([keys, meaning]) => keyEntry(keys, meaning)),
    keyEntry(["Shift", "arrows"], "Pan, as dragging and the wheel do"),
    keyEntry(["Ctrl", "wheel"], "Zoom"),
  );
  replaceContent(
    byId("stages"),
    stages.map((name, stage) => button({ click: () => showStage(stage) }, name)),
  );
  byId("stages").hidden = stages.length === 1;
  byId("exceptions").ariaPressed = true;
}

function viewButton(view) {
  return button({ click: () => showView(view) }, view[0].toUpperCase() + view.slice(1));
}

export function updateControls(changed) {
  const { qualname, file } = functions[state.fn];
  const cut = qualname.lastIndexOf(".") + 1;
  const scope = `${isReport ? `${files[file].name}::` : ""}${qualname.slice(0, cut)}`;
  const name = html("span", {}, qualname.slice(cut));
  replaceContent(byId("title"), state.unknown === null ? [quiet(scope), name] : []);
  const views = viewsOf(state.fn);
  if (changed.fn) replaceContent(byId("views"), views.map(viewButton));
  for (const [id, current] of [
    ["stages", state.stage],
    ["views", views.indexOf(state.view)],
  ]) {
    for (const [index, item] of [...byId(id).children].entries())
      item.ariaPressed = index === current;
  }
}
