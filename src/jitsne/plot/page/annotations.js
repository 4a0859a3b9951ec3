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

/** Whether the browser has them. A sandbox has no storage, so there the URL keeps them. */
export let areStored = false;

/** Each position as its step from the last, which is short enough for a URL. */
export const packed = () =>
  annotations.map(([name, named]) => [
    name,
    named.map((at, i) => (at - (named[i - 1] ?? 0)).toString(36)).join("."),
  ]);

/** @type {(pairs: string[][]) => Annotations} */
export const unpacked = (pairs) =>
  pairs.map(([name, steps]) => {
    const named = steps.split(".").map((step) => Number.parseInt(step, 36));
    for (let i = 1; i < named.length; i++) named[i] += named[i - 1];
    return [String(name), named];
  });

/** @param {Annotations} replacement */
export function setAnnotations(replacement) {
  if (replacement === annotations) return;
  annotations = replacement;
  columns[ANNOTATED] = asColumn();
  try {
    localStorage.setItem(KEY, JSON.stringify(packed()));
    areStored = true;
  } catch {
    areStored = false;
  }
}

/**
 * A row has one name, so these lose any other. An empty name leaves them none.
 * @type {(rows: Rows, name: string) => void}
 */
export function annotate(rows, name) {
  const moved = new Set(Array.from(rows, (row) => positions[row]));
  const byName = new Map(annotations.map(([old, named]) => [old, named.filter((at) => !moved.has(at))]));
  if (name)
    byName.set(
      name,
      [...(byName.get(name) ?? []), ...moved].sort((a, b) => a - b),
    );
  setAnnotations([...byName].filter(([, named]) => named.length));
}

annotations = JSON.parse(given);
try {
  annotations = unpacked(JSON.parse(localStorage.getItem(KEY) ?? ""));
  areStored = true;
} catch {} // None are stored, or there is no storage.
columns[ANNOTATED] = asColumn();
