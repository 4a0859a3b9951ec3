// Writes names where they hide little of the data, and can't be taken for another group's.
/** @import {Pair} from "./types.d.ts" */
/** @import {Name} from "#naming" */
/** @typedef {Name & {size: number, seen: number, gap: number, at: Pair, middle: Pair}} Sighted */
import { byId, element, fillList, penOf, written } from "#dom";
import { drawnRows } from "#dots";
import { toName } from "#naming";
import { BRIGHT, picked, standing, toggle } from "#selection";
import { change, coloringAt, state } from "#state";
import { abridged } from "#text";
import { flat, pixelOf, pixelX, pixelY, view } from "#view";

const LINE_HEIGHT = 15;
const CELL = 5; // The side in pixels of the grid on which hidden dots are counted.
// A name may cover this much, summed over the shares of groups, and all names this
// share of the stage. It stands up to so many lines aside.
const [MOST_COVERED, MOST_AREA, STEPS_ASIDE] = [0.3, 0.08, [0.3, 1.2, 2.4]];
// Where there is room beside its dots, it covers no more than this.
const HARDLY_COVERED = 0.03;
// It may lie on more of other groups' dots than of its own only if those fill at most
// this share of its cells.
const MOST_FOREIGN = 0.2;
const DIRECTIONS = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
  [0.7, -1],
  [-0.7, -1],
  [0.7, 1],
  [-0.7, 1],
];
const ruler = Object.assign(penOf(element("canvas")), { font: "700 12px system-ui, sans-serif" });

/** The lines from the names that stand aside. @type {[Pair, Pair][]} */
export let leaders = [];

/**
 * Note each name's bright rows in view, and the one nearest to its middle. It returns a
 * test of whether a name may stand at a place.
 * @type {(names: Sighted[]) => (name: Sighted, place: Pair, width: number, most: number) => boolean}
 */
function survey(names) {
  const [across, down] = [view.width, view.height].map((side) => Math.ceil(side / CELL));
  const shares = new Float32Array(across * down);
  /** @type {(Sighted | null)[]} */
  const owners = new Array(across * down);
  // The finest level comes first, and a row counts for the first name that it has.
  const keys = [...new Set(names.map(({ key }) => key))].sort(
    (a, b) => Number.parseInt(b, 10) - Number.parseInt(a, 10),
  );
  const lookups = keys.map((key) => ({
    ofRow: coloringAt(key).ofRow,
    named: new Map(names.filter((name) => name.key === key).map((name) => [name.group, name])),
  }));
  const step = Math.ceil(drawnRows.length / (40000 * state.zoom ** 2)) || 1;
  for (let i = 0; i < drawnRows.length; i += step) {
    const row = drawnRows[i];
    const x = pixelX(flat.xs[row]);
    const y = pixelY(flat.ys[row]);
    if (standing[row] !== BRIGHT || x < 0 || y < 0 || x >= view.width || y >= view.height) continue;
    let name;
    for (const { ofRow, named } of lookups) name ??= named.get(ofRow[row]);
    const cell = Math.floor(y / CELL) * across + Math.floor(x / CELL);
    shares[cell] += step / Math.min(name?.size ?? Infinity, picked?.length ?? drawnRows.length);
    owners[cell] = name ?? null;
    if (!name) continue;
    const gap = (x - name.middle[0]) ** 2 + (y - name.middle[1]) ** 2;
    if (gap < name.gap) Object.assign(name, { gap, at: [x, y] });
    name.seen += step;
  }
  return (name, [x, y], width, most) => {
    let [covered, own, foreign, cells] = [0, 0, 0, 0];
    for (let top = y - LINE_HEIGHT / 2; top < y + LINE_HEIGHT / 2; top += CELL) {
      for (let left = x - width / 2; left < x + width / 2; left += CELL, cells++) {
        const cell = Math.floor(top / CELL) * across + Math.floor(left / CELL);
        covered += shares[cell];
        if (owners[cell] === name) own++;
        else if (owners[cell] !== undefined) foreign++;
      }
    }
    return covered < most && foreign <= Math.max(own, MOST_FOREIGN * cells);
  };
}

/**
 * The places to try for a name, nearest first: its own middle, and the end of its line.
 * @type {(at: Pair, width: number) => {middle: Pair, end?: Pair}[]}
 */
const placesAround = ([x, y], width) => [
  { middle: [x, y] },
  ...STEPS_ASIDE.flatMap((step) =>
    DIRECTIONS.map(([right, down]) => {
      /** @type {Pair} */
      const end = [x + right * step * LINE_HEIGHT, y + down * step * LINE_HEIGHT];
      return {
        middle: /** @type {Pair} */ ([end[0] + (right * width) / 2, end[1] + (down * LINE_HEIGHT) / 2]),
        end,
      };
    }),
  ),
];

/** A click picks its rows. Those of another level of regions would leave none. @param {Name} name */
function pick({ key, group }) {
  if (state.naming === "regions")
    for (const other of new Set(toName().map((name) => name.key)))
      if (other !== key) delete state.chosen[other];
  toggle(state.chosen, key, group);
}

/** @type {(name: Name, text: string, place: Pair) => HTMLElement} */
function buttonOf(name, text, [x, y]) {
  const verdict = name.isDistinct === undefined ? "" : name.isDistinct ? "distinct" : "not confirmed";
  const properties = {
    style: `left: ${x}px; top: ${y}px`,
    className: name.isDistinct === false ? "unconfirmed" : "",
    title: verdict,
  };
  const button = element("button", written("span", text), properties);
  // A pointer's click goes through `gestures.js`, which tells it from a drag.
  button.onclick = (event) => event.detail || change(() => pick(name));
  return button;
}

/** Larger groups are named first. One that finds no room waits for a zoom. */
export function placeNames() {
  /** @type {Sighted[]} */
  const names = toName().map((name) => {
    const middle = pixelOf(name.anchor);
    return {
      ...name,
      size: coloringAt(name.key).groups[name.group].size,
      seen: 0,
      gap: Infinity,
      at: middle,
      middle,
    };
  });
  const isClear = names.length ? survey(names) : () => false;
  /** @type {{x: number, y: number, width: number}[]} */
  const taken = [];
  const buttons = [];
  let room = MOST_AREA * view.width * view.height;
  leaders = [];
  // A group of which only a few stray rows are picked gets no name.
  const seen = names.filter(
    ({ seen, size }) => seen > 0 && (!picked || seen > 0.1 * Math.min(size, picked.length)),
  );
  for (const name of seen.sort((a, b) => b.seen - a.seen)) {
    const text = abridged(name.text.replace(/\s+/g, " "), 48);
    const width = ruler.measureText(text).width;
    /** @type {(place: Pair) => boolean} */
    const isFree = ([x, y]) =>
      x > width / 2 &&
      x < view.width - width / 2 &&
      y > view.top + LINE_HEIGHT / 2 &&
      y < view.height - LINE_HEIGHT &&
      taken.every(
        (box) => Math.abs(x - box.x) > (width + box.width) / 2 + 10 || Math.abs(y - box.y) > LINE_HEIGHT + 2,
      );
    const free = placesAround(name.at, width).filter(({ middle }) => isFree(middle));
    const [bare, covering] = [HARDLY_COVERED, MOST_COVERED].map((most) =>
      free.find(({ middle }) => isClear(name, middle, width, most)),
    );
    const place = bare ?? covering;
    if (!place) continue;
    taken.push({ x: place.middle[0], y: place.middle[1], width });
    buttons.push(buttonOf(name, text, place.middle));
    if (place.end) leaders.push([name.at, place.end]);
    room -= width * LINE_HEIGHT;
    if (room < 0) break;
  }
  fillList(byId("names"), buttons);
}
