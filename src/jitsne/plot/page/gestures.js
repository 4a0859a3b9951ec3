// The mouse, fingers and keys on the map.
const SLACK = { mouse: 5, touch: 16, pen: 8 }; // How many pixels a click may miss or slip.
const pointers = new Map(); // The pixel of each that is down.
let mode = axes.length > 2 ? "turn" : "pan";
let outline = []; // The pixels of a lasso in the making.
let pressedAt = null; // Where a press began, while it may still be a click.

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const halfway = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
const slackOf = (event) => SLACK[event.pointerType] ?? SLACK.mouse;

function pixelOfEvent(event) {
  const { left, top } = stage.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

function setMode(wanted) {
  mode = wanted;
  for (const button of document.querySelectorAll("#turn, #pan, #lasso")) button.ariaPressed = String(button.id === mode);
  byId("map").style.cursor = mode === "lasso" ? "crosshair" : "grab";
}

function press(event) {
  if (event.button) return;
  event.target.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, pixelOfEvent(event));
  pressedAt = pointers.size === 1 ? pixelOfEvent(event) : null;
  outline = mode === "lasso" && pressedAt ? [pressedAt] : [];
  byId("tip").hidden = true;
}

function drag(event) {
  const [from, to] = [pointers.get(event.pointerId), pixelOfEvent(event)];
  if (!from) return showTip(rowAt(to, slackOf(event)), to);
  if (pressedAt && distance(pressedAt, to) < slackOf(event)) return;
  const other = [...pointers.values()].find((pixel) => pixel !== from);
  pressedAt = null;
  pointers.set(event.pointerId, to);
  if (other) moveView(distance(to, other) / distance(from, other) || 1, halfway(from, other), halfway(to, other));
  else if (outline.length) {
    if (distance(outline.at(-1), to) > 3) outline.push(to);
    return drawMarks(leaders, outline);
  } else if (mode === "turn") state.turn = state.turn.map((angle, i) => angle + (to[i] - from[i]) / 150);
  else moveView(1, from, to);
  redraw();
}

function release(event) {
  if (!pointers.delete(event.pointerId)) return;
  const digits = Math.max(Math.ceil(Math.log10(view.scale)) + 1, 0);
  const corners = outline.map((pixel) => placeAt(pixel).map((value) => +value.toFixed(digits)));
  outline = [];
  if (event.type === "pointercancel") return redraw();
  if (pressedAt) return pin(rowAt(pressedAt, slackOf(event)));
  if (corners.length < 3) return redraw();
  const lasso = { corners, axes: [...state.axes], turn: [...state.turn] };
  change(() => (state.lassos = [...(event.shiftKey ? state.lassos : []), lasso]));
  reveal("filters");
}

function listenToGestures(map) {
  Object.assign(map, { onpointerdown: press, onpointermove: drag, onpointerup: release, onpointercancel: release });
  map.onpointerleave = () => (byId("tip").hidden = true);
  const roll = (event) => {
    event.preventDefault();
    // A touchpad reports a pinch as small steps of the wheel, with the control key.
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
    moveView(Math.exp(-Math.max(Math.min(pixels, 300), -300) / 400), pixelOfEvent(event));
    redraw();
  };
  map.addEventListener("wheel", roll, { passive: false });
  map.onkeydown = (event) => {
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    if (!step) return;
    event.preventDefault();
    moveView(1, [0, 0], step);
    redraw();
  };
}
