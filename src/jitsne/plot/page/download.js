// Handing a table over: as a file, or as text to copy.
/** @import {Rows} from "./types.d.ts" */
/** @typedef {[string, (row: number) => string]} Added */
import { ANNOTATED, annotations } from "#annotations";
import { csvOf } from "#csv";
import { cell, columns, levels, maps, positions, table } from "#data";
import { byId, control, element } from "#dom";
import { unusedName } from "#text";

// Jupyter serves a file in a sandbox, which drops downloads without a word.
const isSandboxed = self.origin === "null" && location.protocol.startsWith("http");

/** The shortest text that gives this very coordinate back. @type {(axis: Float32Array | Float64Array, row: number) => string} */
function coordinate(axis, row) {
  if (axis instanceof Float64Array) return String(axis[row]);
  let digits = 6;
  while (Math.fround(Number(axis[row].toPrecision(digits))) !== axis[row]) digits++;
  return String(Number(axis[row].toPrecision(digits)));
}

/** A header, and a line for each row. @param {Rows} rows */
export function linesOf(rows) {
  const own = annotations.length ? [...table, columns[ANNOTATED]] : table;
  const names = own.map((column) => (column.scale ? `${column.name} (${column.scale})` : column.name));
  /** @type {Added[]} */
  const added = [];
  for (const { name, axes, dimensions } of maps)
    for (let i = 0; i < dimensions; i++)
      added.push([maps.length > 1 ? `${name} tsne${i}` : `tsne${i}`, (row) => coordinate(axes[i], row)]);
  for (const [i, level] of levels.entries())
    added.push(
      [`region${i}`, (row) => String(level.codes[row])],
      [`region${i}_name`, (row) => level.names[level.codes[row]]],
    );
  added.push(["row", (row) => String(positions[row])]);
  const lines = Array.from(rows, (row) => [
    ...own.map((column) => cell(column, row)),
    ...added.map(([, of]) => of(row)),
  ]);
  return [[...names, ...added.map(([name]) => unusedName(name, names))], ...lines];
}

/** @type {(lines: string[][], reason?: string) => void} */
export function offerCopy(lines, reason = "") {
  control("copied").value = csvOf(lines);
  /** @type {HTMLDialogElement} */ (byId("copying")).showModal();
  control("copied").select();
  // A sandbox has no `navigator.clipboard` either.
  const outcome = document.execCommand("copy")
    ? "The table is on the clipboard."
    : "Select this text, and copy it.";
  byId("copy-note").textContent = `${reason} ${outcome}`;
}

/** @type {(name: string, lines: string[][]) => void} */
export function download(name, lines) {
  const text = csvOf(lines);
  // Excel needs the byte-order mark to read anything beyond ASCII.
  const file = new Blob([/\P{ASCII}/u.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  element("a", [], { href: URL.createObjectURL(file), download: name }).click();
  if (isSandboxed) offerCopy(lines, "This server may block downloads.");
}
