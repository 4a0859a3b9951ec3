// All that the user has chosen. The page is drawn from it alone.
/** @import {Annotations, Coloring, Column, Scale, State} from "./types.d.ts" */
import { annotations, setAnnotations } from "#annotations";
import { once } from "#caching";
import { coloringOf, PLAIN_BLUE, usualScale } from "#coloring";
import { columns, data, levels, maps, n, table } from "#data";

const MOST_UNDONE = 50;
export const hasRegionNames = levels.some(
  (level) => level.names.some(Boolean) || level.distinct?.includes(true),
);

/** @type {(map: number) => Pick<State, "map" | "axes" | "turn" | "centre" | "zoom">} */
export const firstView = (map) => ({
  map,
  axes: [0, 1, 2].slice(0, maps[map].axes.length),
  turn: maps[map].axes.length === 3 ? [0.5, 0.3] : [0, 0],
  centre: [0, 0],
  zoom: 1,
});
/** @type {() => Pick<State, "chosen" | "lassos" | "query" | "given">} */
export const nothingPicked = () => ({ chosen: {}, lassos: [], query: "", given: null });
/** @type {() => State} */
export const firstState = () => ({
  ...firstView(0),
  ...nothingPicked(),
  color: data.color < 0 && levels.length ? table.length : data.color,
  scales: {},
  naming:
    levels.some((level) => level.names.some(Boolean)) || (hasRegionNames && data.color < 0)
      ? "regions"
      : "colors",
  scope: -1,
  hidden: {},
  pinned: -1,
});

export const state = firstState();
/** It announces "change", and "move" if only the view has changed. */
export const events = new EventTarget();
/** @type {[State, Annotations][]} */
export const earlier = [];

export const moved = () => events.dispatchEvent(new Event("move"));

/** Make a change that can be undone, and show it. @param {() => unknown} edit */
export function change(edit) {
  earlier.push([structuredClone(state), annotations]);
  earlier.splice(0, earlier.length - MOST_UNDONE);
  edit();
  events.dispatchEvent(new Event("change"));
}

export function undo() {
  const last = earlier.pop();
  if (!last) return;
  Object.assign(state, last[0]);
  setAnnotations(last[1]);
  events.dispatchEvent(new Event("change"));
}

const coloringsOf = once((/** @type {Column} */ _) => /** @type {Partial<Record<Scale, Coloring>>} */ ({}));
/** @type {Coloring} */
const UNCOLORED = { groups: [{ color: PLAIN_BLUE, size: n }], ofRow: new Uint32Array(n) };

/** @type {(column: Column, scale: Scale) => Coloring} */
export function colored(column, scale) {
  const known = coloringsOf(column);
  known[scale] ??= coloringOf(column, scale, data.palette);
  return known[scale];
}

/** The key of a column's groups in `state.chosen` and `state.hidden`. @param {number} at */
export const keyOf = (at) => `${at} ${state.scales[at] ?? usualScale(columns[at])}`;

/** @param {string} key */
export function coloringAt(key) {
  const [at, scale] = key.split(" ");
  return { column: columns[Number(at)], ...colored(columns[Number(at)], /** @type {Scale} */ (scale)) };
}

/** @type {() => Coloring & {column?: Column}} */
export const colors = () => (state.color < 0 ? UNCOLORED : coloringAt(keyOf(state.color)));
