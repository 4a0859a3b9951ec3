// Which of a column's texts hold a word, or compare with a value.
/** @import {Column} from "./types.d.ts" */
/** @typedef {(code: number) => boolean} Test */
import { once } from "#caching";
import { folded } from "#text";

/** A part of a search that can't be answered. Its message is for the user. */
export class Misunderstood extends Error {}

/** For each sign, the orders that pass it. @type {Record<string, number[]>} */
export const ORDERS = { "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1], "=": [0], ":": [0] };
const NUMBER = /^([-+]?)[$€£¥]?([-+]?)([1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+)(e[-+]?\d+)?[%€]?$/;
const TIME = /^\d{4}(-(0\d|1[0-2])(-([0-2]\d|3[01])([ t]\d\d:\d\d(:\d\d(\.\d+)?)?([-+]\d\d:\d\d|z)?)?)?)?$/;
const MIDNIGHT = "0000-01-01 00:00:00";
// Scripts without spaces have no edges of words to look for.
const LETTER = String.raw`(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}]`;

export const foldedTexts = once((/** @type {Column} */ column) =>
  column.texts.map((text) => folded(text).trim()),
);
/** @type {(text: string) => string} */
export const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** @type {(column: Column, wanted: string, isWhole?: boolean) => Test} */
export function holding(column, wanted, isWhole = false) {
  const texts = foldedTexts(column);
  if (!isWhole) return (code) => texts[code].includes(wanted);
  const edge = `(?:(?<!${LETTER})|(?!${LETTER}))`;
  const pattern = new RegExp(edge + escaped(wanted) + edge, "u");
  return (code) => texts[code].includes(wanted) && pattern.test(texts[code]);
}

/** A time as the table writes it, down to its seconds and without its zone. @param {string} text */
function clockOf(text) {
  const local = text
    .replace("t", " ")
    .replace(/(:\d\d(?:\.\d+)?)(?:[-+]\d\d:\d\d|z)$/, "$1")
    .replace(/\.0+$/, "");
  return local + MIDNIGHT.slice(local.length);
}

/**
 * From a known text's place to its order against a bound, if the two compare. A day, a
 * month or a year equals all the times within it.
 * @type {(column: Column, bound: string) => ((code: number) => number) | undefined}
 */
export function comparing(column, bound) {
  if (column.kind === "times") {
    if (!TIME.test(bound) || !TIME.test(foldedTexts(column)[0])) return undefined;
    const { numbers } = column;
    if (numbers && /:.*[-+z]/.test(bound))
      return (code) => Math.sign(numbers[code] - Date.parse(bound.toUpperCase().replace(" ", "T")) / 1000);
    const [wanted, end] = bound.includes(":") ? [clockOf(bound), undefined] : [bound, bound.length];
    return (code) => {
      const time = clockOf(foldedTexts(column)[code]).slice(0, end);
      return time < wanted ? -1 : Number(time > wanted);
    };
  }
  const parts = bound.replace("\u2212", "-").match(NUMBER);
  const numbers = parts && column.numbers;
  if (!parts || !numbers) return undefined;
  const number = Number(parts.slice(1).join("").replaceAll(",", ""));
  return Number.isNaN(number) ? undefined : (code) => Math.sign(numbers[code] - number) || 0;
}

/**
 * `sign` is one of ORDERS, and `value` may be a range such as 1..3. It is undefined if
 * the column has no such numbers or times.
 * @type {(column: Column, sign: string, value: string) => Test | undefined}
 */
export function ordered(column, sign, value) {
  const range = "=:".includes(sign) && value.match(/^(?!\.\.$)(.*?)\.\.(.*)$/);
  const limits = range
    ? [
        [">=", range[1]],
        ["<=", range[2]],
      ].filter(([, bound]) => bound)
    : [[sign, value]];
  /** @type {Test[]} */
  const tests = [];
  for (const [how, bound] of limits) {
    const order = comparing(column, bound);
    if (!order) return undefined;
    tests.push((code) => ORDERS[how].includes(order(code)));
  }
  return (code) => code < column.known && tests.every((test) => test(code));
}

/** @type {(column: Column, sign: string, other: Column) => (row: number) => boolean} */
export function against(column, sign, other) {
  const [ours, theirs, { codes }] = [column.numbers, other.numbers, column];
  if (ours && theirs && (column.kind === "times") === (other.kind === "times")) {
    return (row) => {
      const [a, b] = [ours[codes[row]], theirs[other.codes[row]]];
      if (a === undefined || b === undefined) return a === b && "=:".includes(sign);
      return ORDERS[sign].includes(Math.sign(a - b) || 0);
    };
  }
  if (!"=:".includes(sign))
    throw new Misunderstood(
      `“${column.name}” and “${other.name}” aren't both numbers, so only = and != compare them.`,
    );
  const [a, b] = [column, other].map(foldedTexts);
  return (row) => a[codes[row]] === b[other.codes[row]];
}
