// From a map's axes to a flat picture of about the size 1, and from there to pixels.
/** @import {Angle, Pair} from "./types.d.ts" */
import { remembering } from "#caching";
import { maps, n } from "#data";
import { byId } from "#dom";
import { state } from "#state";

const [LEAST_ZOOM, MOST_ZOOM] = [0.25, 1e5];
// A row this many pixels from the stage's edge counts as out of sight.
const EDGE = 20;

/** For each map: the middle and half of the length of each axis, and its unit. */
export const extents = maps.map(({ axes, dimensions }) => {
  const spans = axes.map((axis) => {
    let [low, high] = [Infinity, -Infinity];
    for (const value of axis) {
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
    return { middle: low / 2 + high / 2, half: high / 2 - low / 2 };
  });
  const unit = Math.max(...spans.slice(0, dimensions).map((span) => span.half)) || 1;
  // The second axis of a 1-D map is only a random spread.
  return spans.map((span, i) => ({ ...span, unit: i < dimensions ? unit : 2 * span.half || 1 }));
});

/** Each row's place across, up and toward the viewer. @param {Angle} angle */
export function flattened({ map, axes, turn: [yaw, pitch] }) {
  const [xs, ys, zs] = [0, 1, 2].map((i) => {
    const values = new Float64Array(n);
    if (i >= axes.length) return values;
    const [axis, { middle, unit }] = [maps[map].axes[axes[i]], extents[map][axes[i]]];
    for (let row = 0; row < n; row++) values[row] = (axis[row] - middle) / unit;
    return values;
  });
  const [cosYaw, sinYaw, cosPitch, sinPitch] = [
    Math.cos(yaw),
    Math.sin(yaw),
    Math.cos(pitch),
    Math.sin(pitch),
  ];
  for (let row = 0; row < n; row++) {
    const y = ys[row];
    const depth = zs[row] * cosYaw - xs[row] * sinYaw;
    xs[row] = xs[row] * cosYaw + zs[row] * sinYaw;
    ys[row] = y * cosPitch - depth * sinPitch;
    zs[row] = y * sinPitch + depth * cosPitch;
  }
  return { xs, ys, zs };
}

/** @type {() => Angle} */
export const angle = () => ({ map: state.map, axes: [...state.axes], turn: [...state.turn] });
export const canTurn = () => state.axes.length > 2;
const flatAt = remembering(flattened);
export let flat = flatAt(angle());
/** The stage's size, where its tools end, its middle, and the pixels for a length of 1. */
export let view = { width: 1, height: 1, top: 0, middle: /** @type {Pair} */ ([0, 0]), scale: 1 };

export function measureView() {
  const { clientWidth: width, clientHeight: height } = byId("stage");
  const top = byId("tools").offsetTop + byId("tools").offsetHeight;
  // A map that can turn needs room at any angle.
  const halves = canTurn() ? [1.15, 1.15] : extents[state.map].map(({ half, unit }) => half / unit || 0.1);
  const fitting = 0.47 * Math.min(width / halves[0], Math.max(height - top, 1) / halves[1]);
  view = { width, height, top, middle: [width / 2, (height + top) / 2], scale: fitting * state.zoom };
  flat = flatAt(angle());
}

/** @type {(x: number) => number} */
export const pixelX = (x) => view.middle[0] + (x - state.centre[0]) * view.scale;
/** @type {(y: number) => number} */
export const pixelY = (y) => view.middle[1] - (y - state.centre[1]) * view.scale;
/** @type {(row: number) => Pair} */
export const pixelOf = (row) => [pixelX(flat.xs[row]), pixelY(flat.ys[row])];
/** @type {(pixel: Pair) => Pair} */
export const placeAt = ([x, y]) => [
  state.centre[0] + (x - view.middle[0]) / view.scale,
  state.centre[1] - (y - view.middle[1]) / view.scale,
];

/** Zoom by a factor, and bring the place that was at one pixel to another. @param {number} factor */
export function moveView(factor, from = view.middle, to = from) {
  const held = placeAt(from);
  state.zoom = Math.min(Math.max(state.zoom * factor, LEAST_ZOOM), MOST_ZOOM);
  measureView();
  const now = placeAt(to);
  state.centre = [state.centre[0] + held[0] - now[0], state.centre[1] + held[1] - now[1]];
}

/** Turn by so many pixels. The row `pivot` stays where it is, unless it is -1. @type {(by: Pair, pivot: number) => void} */
export function turnView([across, down], pivot) {
  const before = pivot < 0 ? undefined : pixelOf(pivot);
  state.turn = [state.turn[0] + across / 150, state.turn[1] + down / 150];
  if (!before) return;
  measureView();
  moveView(1, pixelOf(pivot), before);
}

/** Bring a row to the middle, if it is out of sight. @param {number} row */
export function follow(row) {
  const [x, y] = pixelOf(row);
  if (x < EDGE || x > view.width - EDGE || y < view.top || y > view.height - EDGE)
    state.centre = [flat.xs[row], flat.ys[row]];
}
