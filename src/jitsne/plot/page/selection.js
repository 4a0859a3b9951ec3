// Which rows are hidden, dimmed or bright. Groups of one column add up, as lassos do,
// and a row must pass each column's choice, the lassos and the search.
/** @import {Column, Sets, State} from "./types.d.ts" */
/** @import {Found} from "#search" */
import { annotations } from "#annotations";
import { remembering } from "#caching";
import { columns, everyRow, n, positions, rowsAt, table } from "#data";
import { search } from "#search";
import { coloringAt, state } from "#state";
import { flattened } from "#view";

export const [HIDDEN, DIMMED, BRIGHT] = [0, 1, 2];
/** For each row, one of those three. */
export let standing = new Uint8Array(n);
/** The bright rows, or null if nothing picks any out. @type {Uint32Array | null} */
export let picked = null;
/** @type {Found} */
export let found = { matched: [] };

/** @param {State["lassos"]} lassos */
export function rowsInLassos(lassos) {
  const isIn = new Uint8Array(n);
  for (const lasso of lassos) {
    const [{ xs, ys }, { corners }, isInside] = [flattened(lasso), lasso, new Uint8Array(n)];
    // A point is inside if a ray from it crosses an odd number of sides.
    for (const [i, [x, y]] of corners.entries()) {
      const [lastX, lastY] = corners[(i || corners.length) - 1];
      const slope = (lastX - x) / (lastY - y);
      for (let row = 0; row < n; row++)
        if (y > ys[row] !== lastY > ys[row] && xs[row] < x + slope * (ys[row] - y)) isInside[row] ^= 1;
    }
    for (let row = 0; row < n; row++) isIn[row] |= isInside[row];
  }
  return isIn;
}

/** @type {(entry: [string, number[]]) => ArrayLike<number>} */
function rowsInGroups([key, groups]) {
  const wanted = new Set(groups);
  return coloringAt(key).ofRow.map((group) => Number(wanted.has(group)));
}

/** The rows' positions, which a search can name as "row". @type {() => Column} */
const rowColumn = remembering(() => ({
  name: "row",
  kind: "values",
  texts: Array.from(positions, String),
  known: n,
  codes: everyRow,
  numbers: positions,
}));

const lassoed = remembering(rowsInLassos);
const sought = remembering(
  (/** @type {string} */ query, /** @type {number} */ scope, /** @type {unknown} */ _names) =>
    search(
      query,
      /row/i.test(query) ? [...columns, rowColumn()] : columns,
      scope < 0 ? table : [columns[scope]],
      n,
    ),
);

export function select() {
  found = state.query.trim() ? sought(state.query, state.scope, annotations) : { matched: [] };
  const filters = Object.entries(state.chosen).map(rowsInGroups);
  if (state.lassos.length) filters.push(lassoed(state.lassos));
  if (found.isIn) filters.push(found.isIn);
  if (state.given) {
    const isIn = new Uint8Array(n);
    for (const row of rowsAt(state.given)) isIn[row] = 1;
    filters.push(isIn);
  }
  standing = new Uint8Array(n).fill(BRIGHT);
  for (const isIn of filters) for (let row = 0; row < n; row++) if (!isIn[row]) standing[row] = DIMMED;
  for (const isOut of Object.entries(state.hidden).map(rowsInGroups))
    for (let row = 0; row < n; row++) if (isOut[row]) standing[row] = HIDDEN;
  // A search that isn't understood must not pass for one that has an answer.
  picked = filters.length && !found.problem ? everyRow.filter((row) => standing[row] === BRIGHT) : null;
  if (!picked) standing = standing.map((how) => (how === DIMMED ? BRIGHT : how));
}

/** Put a group into `state.chosen` or `state.hidden`, or take it out. @type {(sets: Sets, key: string, group: number) => void} */
export function toggle(sets, key, group) {
  const groups = new Set(sets[key]);
  if (!groups.delete(group)) groups.add(group);
  sets[key] = [...groups];
  if (!groups.size) delete sets[key];
}
