// The maps and their table, unpacked.
/** @import {Category, Column, Data, Level, PackedColumn} from "./types.d.ts" */
import { byId } from "#dom";

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent);
export const n = data.count;
export const everyRow = new Uint32Array(n).map((_, row) => row);
const TRUST_COLORS =
  "#b2182b #cb4a36 #e0754b #eea065 #f0c987 #c9d6a8 #9cc7c0 #6faccb #468ec2 #2a6cb0 #17468f";

/** @param {string} base64 */
export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** @param {string} base64 */
function codesOf(base64) {
  const bytes = bytesOf(base64);
  return bytes.length === n ? bytes : new Uint32Array(bytes.buffer);
}

/** @param {string} base64 */
function axisOf(base64) {
  const { buffer } = bytesOf(base64);
  return buffer.byteLength === 4 * n ? new Float32Array(buffer) : new Float64Array(buffer);
}

/** @type {(packed: PackedColumn) => Column} */
function columnOf({ codes, numbers, ...column }) {
  /** @type {ArrayLike<number> | undefined} */
  let values;
  return {
    ...column,
    codes: codesOf(codes),
    // A wide table opens sooner if its numbers are read at their first use.
    get numbers() {
      if (numbers === true) values ??= column.texts.slice(0, column.known).map(Number);
      else if (numbers !== undefined) values ??= new Float64Array(bytesOf(numbers).buffer);
      return values;
    },
  };
}

/** @type {(texts: string[]) => Category[]} */
export const categoriesOf = (texts) =>
  texts.map((name, i) => ({
    name,
    color: data.palette.categories[i % data.palette.categories.length],
    texts: [i, i + 1],
  }));

export const maps = data.maps.map((map) => ({
  ...map,
  axes: map.axes.map(axisOf),
  words: map.neighbors && bytesOf(map.neighbors.words),
}));
/** Of each row in the user's table. They differ from the rows if the page has a sample. */
export const positions = data.rows ? codesOf(data.rows) : everyRow;
export const table = data.columns.map(columnOf);
/** @type {(column: Column, row: number) => string} */
export const cell = (column, row) => column.texts[column.codes[row]];

/** The rows at those positions that the page has. @param {number[]} wanted */
export function rowsAt(wanted) {
  const set = new Set(wanted);
  return everyRow.filter((row) => set.has(positions[row]));
}

/** Each level of regions also serves as a column of categories. @type {Level[]} */
export const levels = data.levels.map(({ codes, names, distinct }, depth) => {
  const texts = names.map((name, region) => {
    const verdict = distinct ? ` (${distinct[region] ? "distinct" : "not confirmed"})` : "";
    return (name ? `${region}: ${name}` : `${region}`) + verdict;
  });
  const [name, groups] = [`regions, level ${depth}`, categoriesOf(texts)];
  return { name, kind: "labels", codes: codesOf(codes), texts, known: texts.length, groups, names, distinct };
});

/**
 * A row's neighbours in the data, nearest first. One outside the sample has the row -1.
 * @type {(map: number, row: number) => {row: number, isKept: boolean}[]}
 */
export function neighborsOf(map, row) {
  const { neighbors, words } = maps[map];
  const found = [];
  for (let rank = 0; words && neighbors && rank < neighbors.count; rank++) {
    const at = 3 * (row * neighbors.count + rank);
    const word = words[at] | (words[at + 1] << 8) | (words[at + 2] << 16);
    if (word >> 1 <= n) found.push({ row: word >> 1 < n ? word >> 1 : -1, isKept: word % 2 === 1 });
  }
  return found;
}

/** The share of its neighbours that each row keeps, in tenths. @type {(map: number) => Column} */
function trustIn(map) {
  const numbers = Array.from({ length: 11 }, (_, tenths) => tenths / 10);
  /** @type {Uint32Array | undefined} */
  let codes;
  return {
    name: maps.length > 1 ? `neighbours kept in ${maps[map].name}` : "neighbours kept",
    note: `The share of a row's ${maps[map].neighbors?.count} nearest in the data that are as near in the map. ${data.neighbors}`,
    kind: "values",
    texts: [...numbers.map(String), ""],
    known: numbers.length,
    numbers,
    colors: TRUST_COLORS.split(" "),
    isLowOnTop: true,
    get codes() {
      codes ??= everyRow.map((row) => {
        const near = neighborsOf(map, row);
        return near.length ? Math.round((10 * near.filter(({ isKept }) => isKept).length) / near.length) : 11;
      });
      return codes;
    },
  };
}

/** All that can colour the map. `annotations.js` adds the last. */
export const columns = [
  ...table,
  ...levels,
  ...maps.flatMap((map, i) => (map.neighbors ? [trustIn(i)] : [])),
];
