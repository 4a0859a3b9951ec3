// Which rows are hidden, dimmed or bright. Groups of one column add up, as lassos do,
// and a row must pass each column's choice, the lassos and the search.
const [HIDDEN, DIMMED, BRIGHT] = [0, 1, 2];
let standing; // For each row, one of those three.
let picked; // The bright rows, or null if nothing picks any out.

function rowsInLassos(lassos) {
  const isIn = new Uint8Array(n);
  for (const lasso of lassos) {
    const [{ xs, ys }, { corners }, isInside] = [flattened(lasso), lasso, new Uint8Array(n)];
    // A point is inside if a ray from it crosses an odd number of sides.
    corners.forEach(([x, y], i) => {
      const [lastX, lastY] = corners.at(i - 1);
      const slope = (lastX - x) / (lastY - y);
      for (let row = 0; row < n; row++) if (y > ys[row] !== lastY > ys[row] && xs[row] < x + slope * (ys[row] - y)) isInside[row] ^= 1;
    });
    for (let row = 0; row < n; row++) isIn[row] |= isInside[row];
  }
  return isIn;
}

function rowsInGroups([at, groups]) {
  const wanted = new Set(groups);
  return coloringOf(columns[at]).ofRow.map((group) => wanted.has(group));
}

// The result for the last arguments is kept, since most changes leave them as they are.
function remembering(compute) {
  let [lastKey, result] = [];
  return (...parts) => (lastKey === (lastKey = JSON.stringify(parts)) ? result : (result = compute(...parts)));
}

const [lassoed, found] = [rowsInLassos, rowsFound].map(remembering);

function select() {
  const filters = Object.entries(state.chosen).map(rowsInGroups);
  if (state.lassos.length) filters.push(lassoed(state.lassos));
  if (state.query.trim()) filters.push(found(state.query, state.scope));
  standing = new Uint8Array(n).fill(BRIGHT);
  for (const isIn of filters) for (let row = 0; row < n; row++) if (!isIn[row]) standing[row] = DIMMED;
  for (const isOut of Object.entries(state.hidden).map(rowsInGroups)) for (let row = 0; row < n; row++) if (isOut[row]) standing[row] = HIDDEN;
  picked = filters.length ? everyRow.filter((row) => standing[row] === BRIGHT) : null;
}

// Put a group of the colours' column into state.chosen or state.hidden, or take it out.
function toggle(sets, group) {
  const groups = new Set(sets[state.color]);
  if (!groups.delete(group)) groups.add(group);
  sets[state.color] = [...groups];
  if (!groups.size) delete sets[state.color];
}

// A button for each thing that picks or hides rows, which undoes it.
function listFilters() {
  const ofGroups = (sets, verb) =>
    Object.entries(sets).map(([at, groups]) => {
      const names = groups.map((group) => coloringOf(columns[at]).groups[group].name);
      return [`${cut(columns[at].name, 40)} ${verb} ${cut(names.join(" or "), 120)}`, () => delete sets[at]];
    });
  const chips = [...ofGroups(state.chosen, "is"), ...ofGroups(state.hidden, "hides")];
  if (state.lassos.length) chips.push([counted(state.lassos.length, "lasso"), () => (state.lassos = [])]);
  if (state.query.trim()) chips.push([`search: ${cut(state.query, 80)}`, () => (state.query = "")]);
  byId("filters").hidden = !chips.length;
  byId("chips").replaceChildren(...chips.map(([text, undo]) => element("li", element("button", text, { onclick: () => change(undo) }))));
}
