// Reads what src/explorer/ wrote. Nothing else knows about its tables.

/** The index, each file's source, then each function. A large report is never parsed whole. */
const chunks = document.getElementById("first-data").textContent.split("\n");
const parsed = [];

function chunk(index) {
  parsed[index] ??= JSON.parse(chunks[index]);
  return parsed[index];
}

export const { title, isReport, metrics, stages, files, functions, findings } = chunk(0);

document.addEventListener("DOMContentLoaded", () => {
  const others = document.getElementById("other-data").textContent.split("\n");
  for (const [index, text] of others.entries()) chunks[index] ||= text;
});

/** The function of the first finding is there before the rest of the page has been read. */
export function isLoaded(fn) {
  return chunks[1 + files.length + fn] !== "";
}

export function whenAllIsLoaded(action) {
  document.addEventListener("DOMContentLoaded", action);
}

function tablesOf(fn) {
  return chunk(1 + files.length + fn);
}

/** A row is a list of `{tint, text}` and the source line in its margin, or 0. */
function readRow(pieces, line) {
  const read = (piece) => ({ tint: piece[0] === "-" ? "" : piece[0], text: piece.slice(1) });
  return { pieces: pieces.map(read), line };
}

function readRows({ rows, lists }, [ids, lines]) {
  return lists[ids].map((id, index) => readRow(rows[id], lists[lines][index]));
}

/** A function's source. One row without a line stands for each run that the page lacks. */
export function sourceRows(fn) {
  const { file, lines } = functions[fn];
  const [text, rows] = [chunk(1 + file), []];
  for (let line = lines[0]; line <= lines[1]; line++) {
    if (line in text) rows.push(readRow(text[line], line));
    else if (rows.at(-1)?.line) rows.push(readRow(["m    …"], 0));
  }
  return rows;
}

/** Gives the first and last line of the statement on a line of this function. */
export function statementFinder(fn) {
  const ranges = new Map();
  for (const range of tablesOf(fn).main.longStatements) {
    for (let line = range[0]; line <= range[1]; line++) ranges.set(line, range);
  }
  return (line) => ranges.get(line) ?? [line, line];
}

/** A stage's IR, its blocks with parameters, and by line what became of each statement. */
export function readListing(fn, stage) {
  const tables = tablesOf(fn);
  const { error, listing, merges = [], notes = {} } = tables.main.stages[stage];
  return { error, rows: error ? [] : readRows(tables, listing), merges, notes };
}

/** A stage's regions, as rows of Python. */
export function readRegions(fn, stage) {
  const tables = tablesOf(fn);
  const made = tables.main.stages[stage];
  const { error, rows } = made.regions ?? made;
  return { error, rows: error ? [] : readRows(tables, rows) };
}

/** One view of a stage: `{error}`, or its nodes, edges and loops and the node of each IR row. */
export function readGraph(fn, stage, view) {
  const tables = tablesOf(fn);
  const made = tables.main.stages[stage];
  const panel = made.error ? made : made[view];
  if (panel.error) return { error: panel.error, nodes: [], edges: [], loops: [], nodeOfRow: [] };
  const [[width, height], frames, arrows, loops] = tables.drawings[panel.drawing];
  return {
    width,
    height,
    nodeOfRow: tables.lists[panel.nodeOfRow],
    nodes: frames.map((frame) => readNode(tables, frame)),
    edges: arrows.map(([kind, from, to, line, head, label]) => {
      return { kind, from, to, line, head, label };
    }),
    loops: loops.map(([header, parent]) => ({ header, parent })),
  };
}

/** `subjects` has for each row the line of source, or the row of the IR, that it shows. */
function readNode(tables, frame) {
  const [kind, [x, y], [width, height], radius, margin, rows, subjects, dominator, loop] = frame;
  const text = { margin, rows: readRows(tables, rows), subjects: tables.lists[subjects] };
  return { kind, x, y, width, height, radius, ...text, dominator, loop };
}

/** The boxes that a finding's witness passes, if it is in this function and the view can tell. */
export function pathOf(finding, fn, stage, view) {
  return tablesOf(fn).main.paths[finding]?.[stage][view] ?? [];
}

export function linesThatMention(fn, name) {
  const { mentions } = tablesOf(fn).main;
  return Object.hasOwn(mentions, name) ? mentions[name] : [];
}

export function hasFacts(fn) {
  return tablesOf(fn).main.facts !== null;
}

/** What holds around the statement on these lines, if it has code that runs. */
export function factsAt(fn, [first, last]) {
  const tables = tablesOf(fn);
  let lists;
  for (let line = first; line <= last; line++) lists ??= tables.main.facts[line];
  if (!lists) return null;
  const [liveBefore, liveAfter, reaching] = lists.map((list) =>
    tables.lists[list].map((id) => {
      const [name, definition] = tables.facts[id];
      return { name, kind: definition?.[0], line: definition?.[1] };
    }),
  );
  return { liveBefore, liveAfter, reaching };
}
