// Starts the page.

import { showAddressed, updateAddress } from "./address.js";
import { enableControls, updateControls } from "./controls.js";
import { findings, functions, isReport, title, whenAllIsLoaded } from "./data.js";
import { updateDetails } from "./details.js";
import { byId } from "./dom.js";
import { updateListings } from "./listings.js";
import { updateGraph } from "./marks.js";
import { updateSidebar } from "./sidebar.js";
import { subscribe } from "./state.js";

const shortTitle = title.split(/[\\/]/).findLast(Boolean) ?? title;
document.title = `${shortTitle} · Anabranch`;
document.documentElement.classList.toggle("report", isReport);
byId("file").textContent = shortTitle;
byId("file").title = title;

function start() {
  enableControls();
  for (const listener of [
    updateAddress,
    updateControls,
    updateSidebar,
    updateListings,
    updateDetails,
    updateGraph,
  ]) {
    subscribe(listener);
  }
  showAddressed();
  window.addEventListener("popstate", showAddressed);
}

if (functions.length === 0) {
  byId("notice").append("No findings.");
  byId("notice").hidden = false;
} else if (findings.length > 0 && !location.hash) {
  start();
} else {
  whenAllIsLoaded(start);
}
