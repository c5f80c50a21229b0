// The parameters of the picked block: what to mark of them, and where their values come from.

import { linesThatMention } from "./data.js";
import { button, entry, html, quiet } from "./dom.js";
import { selectRow, state } from "./state.js";

/** The picked block, if it has parameters, each with its `index`. */
function pickedMerge() {
  const merge = state.listing.merges.find((merge) => merge.row === state.row);
  const parameters = merge?.parameters.map((parameter, index) => ({ ...parameter, index }));
  return merge && { ...merge, parameters };
}

function markedParameters(merge) {
  return merge.parameters.filter(({ index }) => (state.parameter ?? index) === index);
}

function textOf(row) {
  return state.listing.rows[row].pieces.map((piece) => piece.text).join("");
}

/** A value where it is defined, with the name of its variable. */
function findDefinition(value, row) {
  return textOf(row).match(new RegExp(`(?<=^|[ (])v${value}\\b(:[^ ,)]+)?`));
}

function rangeOf(match, offset = 0) {
  return [offset + match.index, offset + match.index + match[0].length];
}

/** For each row of the IR that defines or passes a marked value, where in its text that stands. */
export function markedRows() {
  const merge = pickedMerge();
  const marks = new Map();
  if (!merge) return marks;
  const add = (row, range) => marks.set(row, [...(marks.get(row) ?? []), range]);
  const parameters = markedParameters(merge);
  const definitions = parameters.flatMap(({ value, incoming }) => [
    [value, merge.row],
    ...incoming,
  ]);
  for (const [value, row] of new Map(definitions)) {
    add(row, rangeOf(findDefinition(value, row)));
  }
  const passing = new RegExp(`(?<=\\b${textOf(merge.row).split("(")[0]}\\()[^)]*`, "g");
  for (const row of new Set(merge.edges)) {
    for (const list of textOf(row).matchAll(passing)) {
      const values = [...list[0].matchAll(/v\d+/g)];
      for (const { index } of parameters) add(row, rangeOf(values[index], list.index));
    }
  }
  return marks;
}

/** For each line of source that mentions a marked variable, the names of those. */
export function markedNames() {
  const merge = pickedMerge();
  const variables = merge ? markedParameters(merge).map((parameter) => parameter.variable) : [];
  const pairs = variables.flatMap((name) =>
    linesThatMention(state.fn, name).map((it) => [it, name]),
  );
  const byLine = Map.groupBy(pairs, ([line]) => line);
  return new Map([...byLine].map(([line, pairs]) => [line, pairs.map(([, name]) => name)]));
}

function valueLink([value, row]) {
  const { line } = state.listing.rows[row];
  const attributes = { class: "chip", title: textOf(row).trim(), click: () => selectRow(row) };
  const isUnbound = textOf(row).endsWith("= unbound");
  const note = isUnbound ? html("span", { class: "warning" }, " unbound") : quiet(` line ${line}`);
  return button(attributes, findDefinition(value, row)[0], isUnbound || line ? note : []);
}

/** For the details: each parameter, which can be marked alone, and its incoming values. */
export function mergeEntries() {
  return (pickedMerge()?.parameters ?? []).flatMap(({ value, incoming, index }) => {
    const isAlone = state.parameter === index;
    const click = () => selectRow(state.row, isAlone ? null : index);
    const [name] = findDefinition(value, state.row);
    const toggle = button({ class: "chip", "aria-pressed": isAlone, click }, name);
    return entry([toggle, " from"], `parameter-${index}`, incoming.map(valueLink), "nowhere");
  });
}
