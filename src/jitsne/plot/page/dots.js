// Draws the dots, pixel by pixel. That is as fast as WebGL without a graphics card, and
// a notebook can show any number of such pages.
/** @import {Pair} from "./types.d.ts" */
import { everyRow, n } from "#data";
import { canvas, penOf } from "#dom";
import { BRIGHT, DIMMED, HIDDEN, picked, standing } from "#selection";
import { colors, state } from "#state";
import { canTurn, flat, pixelX, pixelY, placeAt, view } from "#view";

const [DIMMED_GREY, PICKED_GAP] = ["#e3e5e9", "#444444"];
const MOST_RADIUS = 7;
const LAYERS = 256;
/** The visible rows, from the lowest to the topmost. */
export let drawnRows = everyRow;
let image = new ImageData(1, 1);

// Rows in a fixed random order, so that no group hides the others.
const shuffledRows = everyRow.slice();
for (let i = n - 1, seed = 1; i > 0; i--) {
  seed = (seed * 48271) % 2147483647;
  const [other, row] = [seed % (i + 1), shuffledRows[i]];
  shuffledRows[i] = shuffledRows[other];
  shuffledRows[other] = row;
}

/** Bright dots lie over dimmed ones. Among them, near ones or high values are on top. */
export function stackRows() {
  const [{ column, groups, ofRow, bar }, layers] = [colors(), new Uint16Array(n)];
  const heights = groups.map((group, i) =>
    group.isMade ? 0 : !bar ? 1 : column?.isLowOnTop ? groups.length - i : i + 1,
  );
  const [starts, isDeep] = [new Uint32Array(3 * LAYERS + 1), canTurn()];
  for (let row = 0; row < n; row++) {
    layers[row] =
      standing[row] * LAYERS + (isDeep ? Math.floor(((flat.zs[row] + 2) * LAYERS) / 4) : heights[ofRow[row]]);
    starts[layers[row] + 1]++;
  }
  for (let layer = 1; layer < starts.length; layer++) starts[layer] += starts[layer - 1];
  const [stacked, hidden] = [new Uint32Array(n), starts[LAYERS]];
  for (const row of shuffledRows) stacked[starts[layers[row]]++] = row;
  drawnRows = stacked.subarray(hidden);
}

/** In CSS pixels. Dots grow with the zoom, and a few picked ones are larger. @param {number} how */
export function radiusOf(how) {
  const count = how === BRIGHT && picked ? Math.min(4 * picked.length + 2000, n) : n;
  const whole = (0.25 * Math.min(view.width, view.height)) / Math.sqrt(count);
  return Math.min(Math.max(Math.min(whole, 4.5), 0.9) * Math.max(state.zoom, 0.5) ** 0.45, MOST_RADIUS);
}

/**
 * The pixels of a disc, as offsets from its middle, and how much of each it covers of 256.
 * @type {(radius: number, stride: number) => {offsets: Int32Array, covers: Int32Array}}
 */
function stampOf(radius, stride) {
  const offsets = [];
  const covers = [];
  const reach = Math.ceil(radius);
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const cover = Math.min(radius + 0.5 - Math.hypot(x, y), 1);
      if (cover <= 0.1) continue;
      offsets.push(y * stride + x);
      covers.push(218 * cover);
    }
  }
  return { offsets: Int32Array.from(offsets), covers: Int32Array.from(covers) };
}

/** As a pixel's red, green and blue bytes lie in memory. @param {string} hex */
const pixelColor = (hex) => Number.parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16);

export function drawDots() {
  const ratio = Math.min(devicePixelRatio, 2);
  const [width, height] = [view.width, view.height].map((side) => Math.max(Math.round(side * ratio), 1));
  // A border around the picture takes what sticks out, so that no pixel needs a check.
  const border = 2 * Math.ceil(MOST_RADIUS * ratio) + 2;
  const [stride, lines] = [width + 2 * border, height + 2 * border];
  if (image.width !== stride || image.height !== lines) {
    Object.assign(canvas("map"), { width, height });
    image = new ImageData(stride, lines);
  }
  const pixels = new Int32Array(image.data.buffer).fill(-1);
  const { groups, ofRow } = colors();
  const inks = Int32Array.from(groups, (group) =>
    pixelColor(picked && group.isGap ? PICKED_GAP : group.color),
  );
  const stamps = [HIDDEN, DIMMED, BRIGHT].map((how) => stampOf(radiusOf(how) * ratio, stride));
  const [{ xs, ys }, scale, dimmed, standings] = [
    flat,
    view.scale * ratio,
    pixelColor(DIMMED_GREY),
    standing,
  ];
  const [left, top] = [pixelX(0) * ratio + border, pixelY(0) * ratio + border];
  for (const row of drawnRows) {
    const x = left + xs[row] * scale;
    const y = top - ys[row] * scale;
    if (x < border / 2 || y < border / 2 || x > stride - border / 2 || y > lines - border / 2) continue;
    const middle = (y | 0) * stride + (x | 0);
    const color = standings[row] === BRIGHT ? inks[ofRow[row]] : dimmed;
    const { offsets, covers } = stamps[standings[row]];
    for (let j = 0; j < offsets.length; j++) {
      // Red and blue are blended in one multiplication.
      const under = pixels[middle + offsets[j]];
      const cover = covers[j];
      const outer = (Math.imul(color & 0xff00ff, cover) + Math.imul(under & 0xff00ff, 256 - cover)) >>> 8;
      const green = ((color & 0xff00) * cover + (under & 0xff00) * (256 - cover)) >>> 8;
      pixels[middle + offsets[j]] = 0xff000000 | (outer & 0xff00ff) | (green & 0xff00);
    }
  }
  penOf(canvas("map")).putImageData(image, -border, -border);
}

/**
 * The row at a pixel, or -1. A bright one within reach goes before a dimmed one.
 * @type {(pixel: Pair, slack: number) => number}
 */
export function rowAt(pixel, slack) {
  const [[x, y], { xs, ys }] = [placeAt(pixel), flat];
  const best = [HIDDEN, DIMMED, BRIGHT].map((how) => ({
    row: -1,
    gap: ((radiusOf(how) + slack) / view.scale) ** 2,
  }));
  for (const row of drawnRows) {
    const gap = (xs[row] - x) ** 2 + (ys[row] - y) ** 2;
    if (gap <= best[standing[row]].gap) best[standing[row]] = { row, gap };
  }
  return best[BRIGHT].row < 0 ? best[DIMMED].row : best[BRIGHT].row;
}
