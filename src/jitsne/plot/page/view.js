// From the map's axes to a flat picture of about the size 1, and from there to pixels.
const stage = byId("stage");
const TOOLS_HEIGHT = 36;
const [LEAST_ZOOM, MOST_ZOOM] = [0.25, 1e5];

const spans = axes.map((axis) => {
  let [low, high] = [Infinity, -Infinity];
  for (const value of axis) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return { middle: low / 2 + high / 2, half: high / 2 - low / 2 };
});
// Half of the longest side. The second axis of a 1-D map is only a random spread.
const unit = Math.max(...spans.slice(0, data.dimensions).map((span) => span.half)) || 1;
const units = spans.map((span, i) => (i < data.dimensions ? unit : 2 * span.half || 1));

// Each row's place across, up and toward the viewer.
function flattened({ axes: chosen, turn: [yaw, pitch] }) {
  const [xs, ys, zs] = [0, 1, 2].map((i) => {
    const [axis, values] = [chosen[i], new Float64Array(n)];
    if (axis !== undefined) for (let row = 0; row < n; row++) values[row] = (axes[axis][row] - spans[axis].middle) / units[axis];
    return values;
  });
  const [cosYaw, sinYaw, cosPitch, sinPitch] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  for (let row = 0; row < n; row++) {
    const [y, depth] = [ys[row], zs[row] * cosYaw - xs[row] * sinYaw];
    xs[row] = xs[row] * cosYaw + zs[row] * sinYaw;
    ys[row] = y * cosPitch - depth * sinPitch;
    zs[row] = y * sinPitch + depth * cosPitch;
  }
  return { xs, ys, zs };
}

let flat; // `flattened` for the state.
let view; // The stage's size, its middle, and the pixels for a length of 1.

function measureView() {
  const [width, height] = [stage.clientWidth, stage.clientHeight];
  // A map that can turn needs room at any angle.
  const halves = axes.length > 2 ? [1.15, 1.15] : [0, 1].map((i) => spans[i].half / units[i] || 0.1);
  const fitting = 0.47 * Math.min(width / halves[0], Math.max(height - TOOLS_HEIGHT, 1) / halves[1]);
  view = { width, height, middle: [width / 2, (height + TOOLS_HEIGHT) / 2], scale: fitting * state.zoom };
}

const pixelX = (x) => view.middle[0] + (x - state.centre[0]) * view.scale;
const pixelY = (y) => view.middle[1] - (y - state.centre[1]) * view.scale;
const pixelOf = (row) => [pixelX(flat.xs[row]), pixelY(flat.ys[row])];
const placeAt = ([x, y]) => [state.centre[0] + (x - view.middle[0]) / view.scale, state.centre[1] - (y - view.middle[1]) / view.scale];

// Zoom by a factor, and bring the place that was at one pixel to another.
function moveView(factor, from = view.middle, to = from) {
  const held = placeAt(from);
  state.zoom = Math.min(Math.max(state.zoom * factor, LEAST_ZOOM), MOST_ZOOM);
  measureView();
  const now = placeAt(to);
  state.centre = state.centre.map((value, i) => value + held[i] - now[i]);
}
