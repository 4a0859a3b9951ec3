// Which names the map shows at this zoom, and at which row each stands.
/** @import {Coloring} from "./types.d.ts" */
/**
 * @typedef {object} Name
 * @property {string} text
 * @property {string} key That of its column in `state.chosen`.
 * @property {number} group
 * @property {number} anchor The row around which its rows crowd most.
 * @property {boolean} [isDistinct]
 */
import { once } from "#caching";
import { everyRow, levels, maps, n, table } from "#data";
import { coloringAt, keyOf, state } from "#state";
import { extents, view } from "#view";

// The rows of a group among which its middle is sought.
const SAMPLED = 60;
// A region gives way to its parts once its median radius is this share of the stage.
const OPENING_RADIUS = 0.17;

const hasNames = levels.some((level) => level.names.some(Boolean));

/** For each group, some of its rows. */
const samplesOf = once((/** @type {Coloring["groups"]} */ groups) =>
  groups.map(() => /** @type {number[]} */ ([])),
);
const middlesOf = once(
  (/** @type {Coloring["groups"]} */ _) => /** @type {{row: number, radius: number}[][]} */ ([]),
);

/** Each group's central row in the present map, and its median radius. @param {Coloring} coloring */
function middles({ groups, ofRow }) {
  const [known, samples, { axes }] = [middlesOf(groups), samplesOf(groups), maps[state.map]];
  if (!known.length) {
    const seen = groups.map(() => 0);
    for (let row = 0; row < n; row++)
      if (seen[ofRow[row]]++ % Math.ceil(groups[ofRow[row]].size / SAMPLED) === 0)
        samples[ofRow[row]].push(row);
  }
  /** @type {(a: number, b: number) => number} */
  const distance = (a, b) =>
    Math.sqrt(
      axes.reduce((sum, axis, i) => sum + ((axis[a] - axis[b]) / extents[state.map][i].unit) ** 2, 0),
    );
  known[state.map] ??= samples.map((rows) => {
    // Their mean may lie in a gap. The nearest third of them shows where they crowd.
    const gaps = rows.map((row) => Float64Array.from(rows, (other) => distance(row, other)).sort());
    const thirds = gaps.map((sorted) => sorted[Math.floor(rows.length / 3)]);
    const best = thirds.indexOf(Math.min(...thirds));
    return { row: rows[best] ?? -1, radius: gaps[best]?.[rows.length >> 1] ?? 0 };
  });
  return known[state.map];
}

/** For each level and region, the regions of the next level that lie in it. */
const childrenOf = levels.map((level, depth) => {
  const children = level.names.map(() => /** @type {Set<number>} */ (new Set()));
  if (levels[depth + 1])
    for (const row of everyRow) children[level.codes[row]].add(levels[depth + 1].codes[row]);
  return children;
});

/** The parts come first. A region keeps its name for those of its rows that get none. @type {(depth: number, region: number) => Name[]} */
function ofRegion(depth, region) {
  const [level, key] = [levels[depth], `${table.length + depth} categories`];
  const { row, radius } = middles(coloringAt(key))[region];
  if (row < 0) return [];
  const [name, isDistinct] = [level.names[region], level.distinct?.[region]];
  const isLarge =
    state.zoom > 1.5 && radius * view.scale > OPENING_RADIUS * Math.min(view.width, view.height);
  const parts =
    !name || isLarge ? [...childrenOf[depth][region]].flatMap((child) => ofRegion(depth + 1, child)) : [];
  const text = name || (isDistinct && !hasNames ? "distinct" : "");
  return text ? [...parts, { text, key, group: region, anchor: row, isDistinct }] : parts;
}

/** @returns {Name[]} */
export function toName() {
  if (state.naming === "regions") return levels[0]?.names.flatMap((_, region) => ofRegion(0, region)) ?? [];
  if (state.naming !== "colors" || state.color < 0) return [];
  const key = keyOf(state.color);
  const coloring = coloringAt(key);
  if (coloring.bar || coloring.column.kind === "text") return [];
  return coloring.groups.flatMap(({ name = "", size, isMade }, group) =>
    size && !isMade ? [{ text: name, key, group, anchor: middles(coloring)[group].row }] : [],
  );
}
