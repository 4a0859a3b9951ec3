// All that the user has chosen. The page is drawn from it alone, and the URL keeps it.
const hasRegionNames = levels.some((level) => level.names.some(Boolean));
const firstState = () => ({
  edition: data.edition,
  color: data.color < 0 && levels.length ? table.length : data.color,
  naming: hasRegionNames ? "regions" : "colors",
  // Which axes run across, up and into the screen, and how they are turned.
  axes: [0, 1, 2].slice(0, axes.length),
  turn: axes.length === 3 ? [0.5, 0.3] : [0, 0],
  centre: [0, 0],
  zoom: 1,
  query: "",
  scope: -1,
  // For each column's number, the numbers of some of its groups.
  chosen: {},
  hidden: {},
  lassos: [], // Each has its corners, and the axes and the turn under which it was drawn.
  pinned: -1,
});
let state = firstState();
let saving;

const colorColumn = () => columns[state.color];

function saveState() {
  clearTimeout(saving);
  saving = setTimeout(() => {
    const first = firstState();
    const changed = Object.entries(state).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(first[key]));
    const kept = JSON.stringify({ edition: data.edition, ...Object.fromEntries(changed) });
    // A notebook's frame has no address to change.
    if (location.protocol !== "about:") history.replaceState(null, "", `#${changed.length ? encodeURIComponent(kept) : ""}`);
  }, 200);
}

// The state in the URL, or the first one if that is of another page, or was damaged.
function storedState() {
  const isIndex = (value, count, least = 0) => Number.isInteger(value) && value >= least && value < count;
  const isPair = (pair) => pair.length === 2 && pair.every(Number.isFinite);
  const isView = (view) => view.axes.length === Math.min(axes.length, 3) && view.axes.every((axis) => isIndex(axis, axes.length)) && isPair(view.turn);
  const areGroups = (sets) => Object.entries(sets).every(([at, groups]) => columns[at].name !== undefined && groups.every((i) => isIndex(i, coloringOf(columns[at]).groups.length)));
  try {
    const stored = { ...firstState(), ...JSON.parse(decodeURIComponent(location.hash.slice(1))) };
    const checks = [
      stored.edition === data.edition && typeof stored.query === "string" && isIndex(stored.pinned, n, -1),
      isIndex(stored.color, columns.length, -1) && isIndex(stored.scope, columns.length, -1),
      isView(stored) && isPair(stored.centre) && Number.isFinite(stored.zoom) && stored.zoom > 0,
      areGroups(stored.chosen) && areGroups(stored.hidden),
      stored.lassos.every((lasso) => isView(lasso) && lasso.corners.every(isPair)),
    ];
    return checks.every(Boolean) ? stored : firstState();
  } catch {
    return firstState();
  }
}
