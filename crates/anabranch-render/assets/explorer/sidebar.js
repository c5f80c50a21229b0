// The searchable list of functions, and the list of findings.

import { findings, functions } from "./data.js";
import { button, byId, html, prose, replaceContent, scrollTo } from "./dom.js";
import { showFinding, showFunction, state } from "./state.js";

const MAX_SHOWN_DEPTH = 6;
const search = byId("search");

const findingCounts = functions.map(() => 0);
for (const { owner } of findings) findingCounts[owner]++;

const functionItems = functions.map((fn, id) => {
  const count = findingCounts[id];
  const item = button(
    { class: `item ${fn.kind}`, title: fn.qualname, click: () => showFunction(id) },
    html("span", { class: "name" }, fn.name),
    count > 0 ? html("span", { class: "badge", title: "Findings" }, String(count)) : [],
    html("span", { class: "quiet" }, fn.depth > 0 ? String(fn.lines[0]) : ""),
  );
  item.style.setProperty("--depth", Math.min(Math.max(fn.depth - 1, 0), MAX_SHOWN_DEPTH));
  return item;
});

const findingItems = findings.map(({ rule, message, line }, id) =>
  button(
    { class: "item finding", click: () => showFinding(id) },
    html("span", { class: "name warning" }, rule),
    html("span", { class: "quiet" }, String(line)),
    html("span", { class: "summary" }, prose(message)),
  ),
);

function filterFunctions() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const [id, item] of functionItems.entries()) {
    const { name, qualname } = functions[id];
    item.hidden = !words.every((word) => qualname.toLowerCase().includes(word));
    item.firstChild.textContent = words.length > 0 ? qualname : name;
  }
  const shown = functionItems.filter((item) => !item.hidden).length;
  byId("functions").classList.toggle("filtered", words.length > 0);
  byId("function-count").textContent = words.length > 0 ? `${shown} of ${functions.length}` : shown;
}

/** Goes to the next or previous function that the search has left. */
export function stepFunction(step) {
  for (let id = state.fn + step; id in functions; id += step) {
    if (!functionItems[id].hidden) return showFunction(id);
  }
}

search.addEventListener("input", filterFunctions);
search.addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    stepFunction(event.key === "ArrowDown" ? 1 : -1);
    event.preventDefault();
  } else if (event.key === "Enter") {
    const first = functionItems.findIndex((item) => !item.hidden);
    if (first >= 0 && functionItems[state.fn].hidden) showFunction(first);
    search.blur();
  } else if (event.key === "Escape") {
    search.value = "";
    filterFunctions();
    search.blur();
  }
});

replaceContent(byId("functions"), functionItems);
replaceContent(byId("findings"), findingItems);
byId("finding-count").textContent = findings.length || "none";
filterFunctions();

export function updateSidebar() {
  for (const [list, items, current] of [
    [byId("functions"), functionItems, state.fn],
    [byId("findings"), findingItems, state.finding],
  ]) {
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    items[current]?.setAttribute("aria-current", "true");
    scrollTo(list, items[current]);
  }
}
