// The names that the user gives to selections. They are a column, which outlasts a reload.
/** @import {Annotations, Column, Rows} from "./types.d.ts" */
import { categoriesOf, columns, data, n, positions, rowsAt, table } from "#data";
import { byId } from "#dom";
import { checksum, unusedName } from "#text";

/** The column's place among all. */
export const ANNOTATED = columns.length;
const NAME = unusedName(
  "annotation",
  table.map((column) => column.name),
);
const given = byId("annotations").textContent;
// Another map, or a page that was saved with other names, has names of its own.
const KEY = `jitsne ${data.layout} ${checksum(given)}`;

/** It is replaced, and never changed in place. @type {Annotations} */
export let annotations = [];

/** @type {() => Column} */
function asColumn() {
  const texts = annotations.map(([name]) => name);
  const codes = new Uint32Array(n).fill(texts.length);
  for (const [code, [, named]] of annotations.entries()) for (const row of rowsAt(named)) codes[row] = code;
  return {
    name: NAME,
    kind: "labels",
    texts: [...texts, ""],
    known: texts.length,
    codes,
    groups: categoriesOf(texts),
  };
}

// A sandbox has no storage, but its entry in the history outlasts a reload too.
function stored() {
  try {
    return localStorage.getItem(KEY) ?? history.state?.[KEY];
  } catch {
    return history.state?.[KEY];
  }
}

/** @param {string} text */
function store(text) {
  try {
    history.replaceState({ [KEY]: text }, "");
    localStorage.setItem(KEY, text);
  } catch {} // See `stored`.
}

/** @param {Annotations} replacement */
export function setAnnotations(replacement) {
  if (replacement === annotations) return;
  annotations = replacement;
  columns[ANNOTATED] = asColumn();
  store(JSON.stringify(annotations));
}

/**
 * A row has one name, so these lose any other. An empty name leaves them none.
 * @type {(rows: Rows, name: string) => void}
 */
export function annotate(rows, name) {
  const moved = new Set(Array.from(rows, (row) => positions[row]));
  const byName = new Map(annotations.map(([old, named]) => [old, named.filter((at) => !moved.has(at))]));
  if (name) byName.set(name, [...(byName.get(name) ?? []), ...moved]);
  setAnnotations([...byName].filter(([, named]) => named.length));
}

annotations = JSON.parse(stored() ?? given);
columns[ANNOTATED] = asColumn();
