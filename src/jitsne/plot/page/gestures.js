// The mouse, fingers and keys on the map.
/** @import {Pair} from "./types.d.ts" */
import { byId, reveal } from "#dom";
import { rowAt } from "#dots";
import { drawMarks } from "#marks";
import { pin, showTip } from "#rows";
import { rowsInLassos } from "#selection";
import { change, moved, state } from "#state";
import { angle, canTurn, moveView, placeAt, turnView, view } from "#view";

/** How many pixels a click may miss or slip. @type {Record<string, number>} */
const SLACK = { mouse: 5, touch: 16, pen: 8 };
/** @type {Record<string, Pair>} */
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
/** @type {Record<string, number>} */
const ZOOMS = { "+": 2, "=": 2, "-": 0.5 };
// A lasso of fewer square pixels is a slip of the hand.
const LEAST_AREA = 60;
export const MODES = ["turn", "pan", "lasso"];

const surface = byId("surface");
/** The pixel of each that is down. @type {Map<number, Pair>} */
const pointers = new Map();
let mode = "pan";
/** The pixels of a lasso in the making. @type {Pair[]} */
let outline = [];
/** Where a press began, and on which name, while it may still be a click. @type {{at: Pair, name: HTMLElement | null} | null} */
let pressed = null;
let pivot = -1;

/** @type {(a: Pair, b: Pair) => number} */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
/** @type {(a: Pair, b: Pair) => Pair} */
const halfway = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
/** @type {(event: PointerEvent) => number} */
const slackOf = (event) => SLACK[event.pointerType] ?? SLACK.mouse;
// A zoomed map turns around what is in sight, and not around its far middle.
const pivotInSight = () => (state.zoom > 1 && canTurn() ? rowAt(view.middle, Infinity) : -1);

/** @type {(event: MouseEvent) => Pair} */
function pixelOfEvent(event) {
  const { left, top } = surface.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** Without an argument, it only drops a mode that the map doesn't have. */
export function setMode(wanted = mode) {
  mode = wanted === "turn" && !canTurn() ? "pan" : wanted;
  for (const id of MODES) byId(id).ariaPressed = String(id === mode);
  byId("turn").hidden = !canTurn();
  surface.style.cursor = mode === "lasso" ? "crosshair" : "grab";
}

/** @type {(pixels: Pair[], isAdded: boolean) => void} */
function addLasso(pixels, isAdded) {
  const digits = Math.max(Math.ceil(Math.log10(view.scale)) + 1, 0);
  const corners = pixels.map(
    (pixel) => /** @type {Pair} */ (placeAt(pixel).map((value) => Number(value.toFixed(digits)))),
  );
  const [x, y] = pixels[0];
  const area = pixels
    .slice(1)
    .reduce(
      (sum, [u, v], i) => sum + Math.abs((u - x) * (pixels[i][1] - y) - (v - y) * (pixels[i][0] - x)) / 2,
      0,
    );
  const lasso = { corners, ...angle() };
  if (area < LEAST_AREA || !rowsInLassos([lasso]).includes(1)) return drawMarks();
  change(() => Object.assign(state, { lassos: [...(isAdded ? state.lassos : []), lasso], given: null }));
  reveal("filters");
}

/** @param {PointerEvent} event */
function press(event) {
  if (event.button) return;
  const name = /** @type {HTMLElement} */ (event.target).closest("button");
  surface.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, pixelOfEvent(event));
  pressed = pointers.size === 1 ? { at: pixelOfEvent(event), name } : null;
  outline = mode === "lasso" && pressed ? [pressed.at] : [];
  pivot = pivotInSight();
  byId("tip").hidden = true;
}

/** @param {PointerEvent} event */
function drag(event) {
  const [from, to] = [pointers.get(event.pointerId), pixelOfEvent(event)];
  if (!from) return showTip(rowAt(to, slackOf(event)), to);
  if (pressed && distance(pressed.at, to) < slackOf(event)) return;
  const other = [...pointers.values()].find((pixel) => pixel !== from);
  pressed = null;
  pointers.set(event.pointerId, to);
  if (other)
    moveView(distance(to, other) / distance(from, other) || 1, halfway(from, other), halfway(to, other));
  else if (outline.length) {
    if (distance(outline[outline.length - 1], to) > 3) outline.push(to);
    return drawMarks(outline);
  } else if (mode === "turn") turnView([to[0] - from[0], to[1] - from[1]], pivot);
  else moveView(1, from, to);
  moved();
}

/** @param {PointerEvent} event */
function release(event) {
  if (!pointers.delete(event.pointerId)) return;
  const pixels = outline;
  outline = [];
  if (event.type === "pointercancel") drawMarks();
  else if (pressed?.name) pressed.name.click();
  else if (pressed) pin(rowAt(pressed.at, slackOf(event)));
  else if (pixels.length) addLasso(pixels, event.shiftKey);
}

/** @param {WheelEvent} event */
function roll(event) {
  event.preventDefault();
  // A touchpad reports a pinch as small steps of the wheel, with the control key.
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
  moveView(Math.exp(-Math.max(Math.min(pixels, 300), -300) / 400), pixelOfEvent(event));
  moved();
}

/** @param {KeyboardEvent} event */
function type(event) {
  const [step, factor, { width, height }] = [ARROWS[event.key], ZOOMS[event.key], view];
  if (event.ctrlKey || event.metaKey || !(step || factor || event.key === "Enter")) return;
  event.preventDefault();
  if (step && mode === "turn") turnView(step, pivotInSight());
  else if (step || factor)
    moveView(factor ?? 1, view.middle, [
      view.middle[0] + (step?.[0] ?? 0),
      view.middle[1] + (step?.[1] ?? 0),
    ]);
  else if (mode === "lasso")
    addLasso(
      [
        [0, 0],
        [width, 0],
        [width, height],
        [0, height],
      ],
      event.shiftKey,
    );
  else pin(rowAt(view.middle, Infinity), true);
  moved();
}

export function listenToGestures() {
  Object.assign(surface, {
    onpointerdown: press,
    onpointermove: drag,
    onpointerup: release,
    onpointercancel: release,
  });
  surface.onpointerleave = () => Object.assign(byId("tip"), { hidden: true });
  surface.addEventListener("wheel", roll, { passive: false });
  byId("map").onkeydown = type;
  setMode("turn");
}
