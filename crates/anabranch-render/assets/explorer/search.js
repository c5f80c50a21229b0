// Finds functions by name.

import { files, functions, isReport } from "./data.js";

/** The name by which the page knows a function. In a report it starts with the file. */
export function fullName({ file, qualname }) {
  return isReport ? `${files[file].name}::${qualname}` : qualname;
}

export function searchWords(query) {
  return query.toLowerCase().split(/\s+/).filter(Boolean);
}

/** Less is better: the very name, then its start, then a part of it, then a part of its scope. */
function rank(fn, query) {
  const [name, qualname] = [fn.name, fn.qualname].map((text) => text.toLowerCase());
  const [lower, last] = [query.toLowerCase(), searchWords(query).at(-1)];
  const tests = [
    fn.qualname === query,
    fn.name === query,
    qualname === lower || qualname.endsWith(`.${lower}`),
    name === last,
    name.startsWith(last),
    name.includes(last),
    true,
  ];
  return tests.indexOf(true);
}

/** The functions whose full names have every word of the query, the best first. */
export function searchFunctions(query) {
  const words = searchWords(query);
  const matches = (id) =>
    words.every((word) => fullName(functions[id]).toLowerCase().includes(word));
  const found = [...functions.keys()].filter(matches);
  if (words.length === 0) return found;
  const ranks = new Map(found.map((id) => [id, rank(functions[id], query.trim())]));
  return found.sort((a, b) => ranks.get(a) - ranks.get(b));
}

/** The functions that an address can mean: by the whole name, or else by the end of it. */
export function functionsNamed(name) {
  const tests = [
    (fn) => fullName(fn) === name,
    (fn) => fn.qualname === name,
    (fn) => fn.qualname.endsWith(`.${name}`) || fullName(fn).endsWith(`/${name}`),
  ];
  const found = tests.map((test) => [...functions.keys()].filter((id) => test(functions[id])));
  return found.find((ids) => ids.length > 0) ?? [];
}
