// Counting rows, and comparing two sets of them. A comparison gives a gap from 0 to 1.
/** @import {Coloring, Column, Rows} from "./types.d.ts" */
/** @typedef {{gap: number, subject?: string, text?: string}} Finding */
import { percent } from "#text";

const SAMPLED_TEXTS = 3000;

/** Of each text, in these rows or in all. @type {(column: Column, rows?: Rows) => Uint32Array} */
export function countsOf({ texts, codes }, rows) {
  const counts = new Uint32Array(texts.length);
  if (rows) for (const row of rows) counts[codes[row]]++;
  else for (const code of codes) counts[code]++;
  return counts;
}

/** @type {(counts: Uint32Array) => number} */
const totalOf = (counts) => counts.reduce((a, b) => a + b, 0);

/** The text of the row of this rank, from 0. @type {(counts: Uint32Array, rank: number) => number} */
function codeAt(counts, rank) {
  let seen = 0;
  for (let code = 0; code < counts.length; code++) {
    seen += counts[code];
    if (seen > rank) return code;
  }
  return 0;
}

/** @type {(counts: Uint32Array, share: number) => number} */
export const quantile = (counts, share) => codeAt(counts, Math.round(share * (totalOf(counts) - 1)));

/** @type {(coloring: Coloring, rows: Rows) => number[]} */
export function sizesIn({ groups, ofRow }, rows) {
  const sizes = groups.map(() => 0);
  for (const row of rows) sizes[ofRow[row]]++;
  return sizes;
}

/** The rows of each pair of groups. @type {(down: Coloring, across: Coloring) => number[][]} */
export function crossed(down, across) {
  const counts = down.groups.map(() => across.groups.map(() => 0));
  for (let row = 0; row < down.ofRow.length; row++) counts[down.ofRow[row]][across.ofRow[row]]++;
  return counts;
}

/** @type {(coloring: Coloring, rows: Rows) => Map<string, number>} */
export function groupShares(coloring, rows) {
  const [sizes, shares] = [sizesIn(coloring, rows), new Map()];
  for (const [i, { name, isGap, isMade }] of coloring.groups.entries())
    if (name !== undefined && (isGap || !isMade)) shares.set(name, sizes[i] / rows.length);
  return shares;
}

/** @type {(column: Column, rows: Rows) => Map<string, number>} */
export function wordShares({ texts, codes }, rows) {
  const step = Math.ceil(rows.length / SAMPLED_TEXTS);
  const [counts, size] = [new Map(), Math.ceil(rows.length / step)];
  for (let i = 0; i < rows.length; i += step)
    for (const word of new Set(
      texts[codes[rows[i]]]
        .slice(0, 2000)
        .toLowerCase()
        .match(/[\p{L}\p{M}]{3,}/gu),
    ))
      counts.set(word, (counts.get(word) ?? 0) + 1);
  return new Map([...counts].map(([word, count]) => [`“${word}”`, count / size]));
}

/** @type {(here: Map<string, number>, there: Map<string, number>) => Finding} */
export function commoner(here, there) {
  /** @type {Finding} */
  let best = { gap: 0 };
  for (const [subject, share] of here) {
    const other = there.get(subject) ?? 0;
    if (share - other > best.gap)
      best = { gap: share - other, subject, text: ` in ${percent(share)}, against ${percent(other)}` };
  }
  return best;
}

/**
 * Its text, and a number by which it is ordered. `counts` are of the known texts.
 * @type {(column: Column, counts: Uint32Array) => {text: string, order: number}}
 */
export function medianOf({ texts, numbers, kind }, counts) {
  const total = totalOf(counts);
  const [low, high] = [(total - 1) >> 1, total >> 1].map((rank) => codeAt(counts, rank));
  const order = numbers ? numbers[low] / 2 + numbers[high] / 2 : low + high;
  if (low === high) return { text: texts[low], order };
  const isNumeric = numbers && kind !== "times";
  return {
    text: isNumeric ? String(Number(order.toPrecision(15))) : `between ${texts[low]} and ${texts[high]}`,
    order,
  };
}

/**
 * Its gap is the Kolmogorov-Smirnov distance of the values that are known.
 * @type {(column: Column, here: Rows, there: Rows) => Finding}
 */
export function shifted(column, here, there) {
  const counts = [here, there].map((rows) => countsOf(column, rows).subarray(0, column.known));
  const [totals, sums, { numbers }] = [counts.map(totalOf), [0, 0], column];
  let widest = { gap: 0, sign: 0, code: 0, sums };
  for (let code = 0; code < column.known && Math.min(...totals) > 0; code++) {
    sums[0] += counts[0][code];
    sums[1] += counts[1][code];
    if (numbers && numbers[code] === numbers[code + 1]) continue; // Two spellings of one value.
    const excess = sums[1] / totals[1] - sums[0] / totals[0];
    if (Math.abs(excess) > widest.gap)
      widest = { gap: Math.abs(excess), sign: Math.sign(excess), code, sums: [...sums] };
  }
  if (!widest.gap) return { gap: 0 };
  const [ours, theirs] = counts.map((side) => medianOf(column, side));
  const [inside, outside] = widest.sums.map((sum, i) =>
    percent(widest.sign > 0 ? 1 - sum / totals[i] : sum / totals[i]),
  );
  const text =
    Math.sign(ours.order - theirs.order) === widest.sign
      ? `${widest.sign > 0 ? "higher" : "lower"}: median ${ours.text}, against ${theirs.text}`
      : `${widest.sign > 0 ? "above" : "up to"} ${column.texts[widest.code]} in ${inside}, against ${outside}`;
  return { gap: widest.gap, text };
}
