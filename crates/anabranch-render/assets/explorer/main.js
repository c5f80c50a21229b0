// Starts the page, and keeps its address on the function that is shown.

import { updateControls } from "./controls.js";
import { file, findings, functions, hasSource } from "./data.js";
import { updateDetails } from "./details.js";
import { byId } from "./dom.js";
import { updateGraph } from "./graph.js";
import { updateListings } from "./listings.js";
import { updateSidebar } from "./sidebar.js";
import { enableSplitters } from "./splitters.js";
import { showFunction, state, subscribe } from "./state.js";

/** The qualified name, with the line if an earlier function has the same name. */
function fragmentOf(id) {
  const { qualname, lines } = functions[id];
  const isFirst = functions.findIndex((fn) => fn.qualname === qualname) === id;
  return `#${encodeURIComponent(qualname)}${isFirst ? "" : `:${lines[0]}`}`;
}

function addressedFunction() {
  const [name, line] = location.hash.slice(1).split(":");
  return functions.findIndex(
    (fn) => encodeURIComponent(fn.qualname) === name && (!line || fn.lines[0] === Number(line)),
  );
}

function showAddressed() {
  const firstDefinition = functions.findIndex((fn) => fn.kind === "function");
  const choices = [addressedFunction(), findings[0]?.owner, firstDefinition, 0];
  showFunction(choices.find((id) => id >= 0));
}

const fileName = file.split(/[\\/]/).pop();
document.title = `${fileName} · Anabranch`;
byId("file").textContent = fileName;
byId("file").title = file;
byId("panes").classList.toggle("no-source", !hasSource);
enableSplitters();

for (const listener of [
  updateControls,
  updateSidebar,
  updateDetails,
  updateListings,
  updateGraph,
]) {
  subscribe(listener);
}
showAddressed();
subscribe((changed) => changed.fn && history.replaceState(null, "", fragmentOf(state.fn)));
window.addEventListener("hashchange", showAddressed);
