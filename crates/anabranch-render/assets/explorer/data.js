// Reads what src/explorer/data.rs wrote. Nothing else knows about its tables.

const tables = JSON.parse(document.getElementById("data").textContent);

export const { file, functions, findings, stages } = tables.main;
export const { metrics } = tables;
export const hasSource = tables.main.source !== null;

const statementOfLine = new Map();
for (const [first, last] of tables.main.longStatements) {
  for (let line = first; line <= last; line++) statementOfLine.set(line, [first, last]);
}

/** The first and last line of the statement on a line. */
export function statementLines(line) {
  return statementOfLine.get(line) ?? [line, line];
}

/** A row is a list of `{tint, text}` and the source line in its margin, or 0. */
function readRow(id, line) {
  const pieces = tables.rows[id].map((piece) => ({
    tint: piece[0] === "-" ? "" : piece[0],
    text: piece.slice(1),
  }));
  return { pieces, line };
}

function readRows([ids, lines]) {
  return tables.lists[ids].map((id, index) => readRow(id, tables.lists[lines][index]));
}

export function sourceRows({ lines: [first, last] }) {
  const ids = tables.main.source?.slice(first - 1, statementLines(last)[1]) ?? [];
  return ids.map((id, index) => readRow(id, first + index));
}

export function listingRows(stage) {
  return stage.error ? [] : readRows(stage.listing);
}

/** One view of a stage: `{error}`, or its nodes, edges and loops and the node of each IR row. */
export function readGraph(stage, view) {
  const panel = stage.error ? stage : stage[view];
  if (panel.error) return { error: panel.error, nodes: [], edges: [], loops: [], nodeOfRow: [] };
  const [[width, height], frames, arrows, loops] = tables.drawings[panel.drawing];
  return {
    width,
    height,
    nodeOfRow: tables.lists[panel.nodeOfRow],
    nodes: frames.map(([kind, [x, y], [width, height], radius, margin, rows, dominator, loop]) => {
      return { kind, x, y, width, height, radius, margin, rows: readRows(rows), dominator, loop };
    }),
    edges: arrows.map(([kind, from, to, line, head, label]) => {
      return { kind, from, to, line, head, label };
    }),
    loops: loops.map(([header, parent]) => ({ header, parent })),
  };
}

/** What holds around a line, if it has code that runs. */
export function factsAt(fn, line) {
  const lists = fn.facts?.[line];
  if (!lists) return null;
  const [liveBefore, liveAfter, reaching] = lists.map((list) =>
    tables.lists[list].map((id) => {
      const [name, kind, line] = tables.facts[id];
      return { name, kind, line };
    }),
  );
  return { liveBefore, liveAfter, reaching };
}
