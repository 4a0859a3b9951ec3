// The state in the URL, which serves only the page that it was made on.
/** @import {Angle, Pair, Scale, Sets, State} from "./types.d.ts" */
import { ANNOTATED, annotations, areStored, packed, setAnnotations, unpacked } from "#annotations";
import { scalesOf } from "#coloring";
import { columns, data, maps, n } from "#data";
import { coloringAt, firstState, state } from "#state";
import { checksum } from "#text";

const WAIT = 200; // Browsers limit how often the address may change.
let saving = 0;

/** Names are kept in one browser, so a state that may pick by them is tied to them. @param {State} of */
function editionOf({ chosen, hidden, query, scope }) {
  const isByName = Object.keys({ ...chosen, ...hidden }).some((key) => key.startsWith(`${ANNOTATED} `));
  const isSought = scope === ANNOTATED || query.toLowerCase().includes(columns[ANNOTATED].name);
  return data.edition + (isByName || isSought ? checksum(JSON.stringify(annotations)) : 0);
}

export function saveState() {
  clearTimeout(saving);
  saving = window.setTimeout(() => {
    const first = new Map(Object.entries(firstState()));
    const changed = Object.entries(state).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(first.get(key)),
    );
    const names = areStored || !annotations.length ? {} : { layout: data.layout, names: packed() };
    const kept = JSON.stringify({ edition: editionOf(state), ...names, ...Object.fromEntries(changed) });
    // A notebook's frame has no address to change.
    if (location.protocol !== "about:")
      history.replaceState(
        null,
        "",
        `#${changed.length || "names" in names ? encodeURIComponent(kept) : ""}`,
      );
  }, WAIT);
}

/** @type {(value: number, count: number, least?: number) => boolean} */
const isIndex = (value, count, least = 0) => Number.isInteger(value) && value >= least && value < count;
/** @type {(pair: Pair) => boolean} */
const isPair = (pair) => pair.length === 2 && pair.every(Number.isFinite);
/** @type {(angle: Angle) => boolean} */
const isAngle = ({ map, axes, turn }) =>
  isIndex(map, maps.length) &&
  axes.length === Math.min(maps[map].axes.length, 3) &&
  axes.every((axis) => isIndex(axis, maps[map].axes.length)) &&
  isPair(turn);
/** @type {(pair: string[]) => boolean} */
const isScale = ([at, scale]) => scalesOf(columns[Number(at)]).includes(/** @type {Scale} */ (scale));
/** @type {(sets: Sets) => boolean} */
const areGroups = (sets) =>
  Object.entries(sets).every(
    ([key, groups]) =>
      isScale(key.split(" ")) && groups.every((i) => isIndex(i, coloringAt(key).groups.length)),
  );

/** @type {(stored: State) => boolean} */
const isWhole = (stored) =>
  [
    Object.keys(stored).length === Object.keys(state).length,
    typeof stored.query === "string" && isIndex(stored.pinned, n, -1) && stored.given === null,
    isIndex(stored.color, columns.length, -1) && isIndex(stored.scope, columns.length, -1),
    isAngle(stored) && isPair(stored.centre) && Number.isFinite(stored.zoom) && stored.zoom > 0,
    Object.entries(stored.scales).every(isScale) && areGroups(stored.chosen) && areGroups(stored.hidden),
    stored.lassos.every((lasso) => isAngle(lasso) && lasso.corners.every(isPair)),
  ].every(Boolean);

/** The URL's state, or else the first one with the reason. @returns {[State, string]} */
export function storedState() {
  if (location.hash.length < 2) return [firstState(), ""];
  let flaw = "was cut short or damaged";
  try {
    const { edition, layout, names, ...rest } = JSON.parse(decodeURIComponent(location.hash.slice(1)));
    if (layout === data.layout && !areStored) setAnnotations(unpacked(names));
    const stored = { ...firstState(), ...rest };
    if (edition !== editionOf(stored)) flaw = "was made for another version of this page";
    else if (isWhole(stored)) return [stored, ""];
  } catch {} // Anything can be typed into an address.
  return [firstState(), `This link ${flaw}, so its view and its selection are left out.`];
}
