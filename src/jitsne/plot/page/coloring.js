// How a column colours the rows: by a bar, a logarithmic bar or categories.
/** @import {Category, Coloring, Column, Group, Pair, Palette, Scale} from "./types.d.ts" */
import { countsOf, quantile } from "#statistics";
import { rounded } from "#text";

export const PLAIN_BLUE = "#3f90da";
const [GAP_GREY, OTHER_BLUE] = ["#b4b4b4", "#c9d7e6"];
// The share of values at each end that a bar clips, so that an outlier doesn't leave all
// other dots one colour.
const CLIPPED = 0.005;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
// A column of more values than this has ranges for its categories, and so many of them.
const [MOST_VALUES, RANGES] = [64, 8];

/** @type {(column: Column) => Scale} */
export const usualScale = (column) => (column.groups ? "categories" : column.cofactor ? "log" : "bar");
/** @type {(column: Column) => Scale[]} */
export const scalesOf = (column) =>
  column.numbers && column.kind !== "times" ? ["bar", "log", "categories"] : ["bar", "categories"];

/** @type {(column: Column, palette: Palette) => Category[]} */
function rangesOf(column, palette) {
  const { texts, known, numbers = [] } = column;
  const counts = countsOf(column).subarray(0, known);
  let starts = texts.slice(0, known).map((_, code) => code);
  if (known > MOST_VALUES)
    starts = [0, ...Array.from({ length: RANGES - 1 }, (_, i) => quantile(counts, (i + 1) / RANGES))];
  // One value may have several spellings.
  starts = starts.map((code) => Array.prototype.indexOf.call(numbers, numbers[code]));
  return [...new Set(starts)].map((start, i, all) => {
    const stop = all[i + 1] ?? known;
    const name =
      numbers[start] === numbers[stop - 1] ? texts[start] : `${texts[start]} to ${texts[stop - 1]}`;
    return { name, color: palette.categories[i], texts: [start, stop] };
  });
}

/**
 * From a value to its place along a bar, the way back, and the scale's name.
 * @type {(column: Column, values: number[], scale: Scale) => [(x: number) => number, (x: number) => number, string]}
 */
function transformOf(column, values, scale) {
  // Halves can be subtracted without an overflow.
  if (scale === "bar") return [(x) => x / 2, (x) => 2 * x, column.numbers ? "linear scale" : "in order"];
  if (!column.cofactor && values[0] > 0) return [Math.log, Math.exp, "logarithmic scale"];
  const least = values.reduce((low, x) => (x ? Math.min(low, Math.abs(x)) : low), Number.MAX_VALUE);
  const cofactor = column.cofactor ?? least;
  const name = column.cofactor
    ? `arcsinh scale, cofactor ${cofactor}`
    : "logarithmic scale, but linear around 0";
  return [(x) => Math.asinh(x / cofactor), (x) => cofactor * Math.sinh(x), name];
}

/** @type {(column: Column, scale: Scale, palette: Palette) => {steps: {color: string, texts: Pair}[], bar: Coloring["bar"]}} */
function barOf(column, scale, palette) {
  const colors = column.colors ?? palette.shades;
  const values = Array.from({ length: column.known }, (_, code) => column.numbers?.[code] ?? code);
  const counts = countsOf(column)
    .subarray(0, column.known)
    .map((count, code) => (Number.isFinite(values[code]) ? count : 0));
  const [forth, back, name] = transformOf(column, values, scale);
  const endsAt = (/** @type {number} */ share) => [share, 1 - share].map((at) => quantile(counts, at));
  let ends = column.colors && column.isLowOnTop ? [0, column.known - 1] : endsAt(CLIPPED);
  if (values[ends[0]] === values[ends[1]]) ends = endsAt(0);
  const [low, high] = ends.map((code) => forth(values[code]));
  const from = (/** @type {number} */ share) => {
    const code = values.findIndex((x) => forth(x) >= low + share * (high - low));
    return code < 0 ? ends[1] : code;
  };
  const sizes = colors.map(() => 0);
  for (const x of values)
    sizes[
      Math.min(
        Math.max(Math.floor(((forth(x) - low) / (high - low) || 0) * colors.length), 0),
        colors.length - 1,
      )
    ]++;
  let stop = 0;
  const steps = colors.map((color, i) => {
    stop += sizes[i];
    return { color, texts: /** @type {Pair} */ ([stop - sizes[i], stop]) };
  });
  const isNumeric = column.numbers && column.kind !== "times";
  let ticks = [0, 0.5, 1].map((share) => column.texts[from(share)]);
  if (isNumeric)
    ticks = rounded(
      TICKS.map((share) => (share % 1 ? back(low + share * (high - low)) : values[ends[share]])),
    );
  if (!(high > low)) ticks = [column.texts[ends[0]] ?? ""];
  if (values[0] < values[ends[0]]) ticks[0] = `≤\u00a0${ticks[0]}`;
  if (values[column.known - 1] > values[ends[1]]) ticks[ticks.length - 1] = `≥\u00a0${ticks.at(-1)}`;
  return { steps, bar: { colors, ticks, caption: name } };
}

/** @type {(column: Column, scale: Scale, palette: Palette) => Coloring} */
export function coloringOf(column, scale, palette) {
  const { steps, bar } =
    scale === "categories"
      ? { steps: column.groups ?? rangesOf(column, palette), bar: undefined }
      : barOf(column, scale, palette);
  /** @type {Group[]} */
  const groups = steps.map((step) => ({ ...step, size: 0 }));
  const ofText = new Uint32Array(column.texts.length)
    .fill(groups.length)
    .fill(groups.length + 1, column.known);
  for (const [i, { texts }] of steps.entries()) ofText.fill(i, ...texts);
  /** @type {(name: string) => string} */
  const unused = (name) =>
    groups.some((group) => group.name?.toLowerCase() === name) ? unused(`(${name})`) : name;
  groups.push(
    { name: unused("other"), color: groups.length ? OTHER_BLUE : PLAIN_BLUE, size: 0, isMade: true },
    { name: unused("missing"), color: GAP_GREY, size: 0, isMade: true, isGap: true },
  );
  const ofRow = new Uint32Array(column.codes).map((code) => ofText[code]);
  for (const group of ofRow) groups[group].size++;
  return { groups, ofRow, bar };
}
