// Writes the names of regions or categories where they hide little of the data.
const LINE_HEIGHT = 15;
const CELL = 5; // The side in pixels of the grid on which hidden dots are counted.
// A region gives way to its parts once its median radius is this share of the stage.
const OPENING_RADIUS = 0.17;
// A name may cover this much, summed over the shares of groups, and all names this
// share of the stage. It stands up to so many lines aside.
const [MOST_COVERED, MOST_AREA, STEPS_ASIDE] = [0.3, 0.05, [0.3, 1.2, 2.4]];
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "600 12px system-ui, sans-serif" });

// For each level and region, the regions of the next level whose middles lie in it.
const childrenOf = levels.map((level, depth) => {
  const children = level.names.map(() => []);
  levels[depth + 1]?.groups.forEach(({ anchor }, child) => anchor && children[level.codes[anchor[0]]].push(child));
  return children;
});

function regionsToName(depth, region) {
  const level = levels[depth];
  const [name, { anchor }, children] = [level.names[region], level.groups[region], childrenOf[depth][region]];
  if (!anchor) return [];
  const isLarge = (anchor[1] / unit) * view.scale > OPENING_RADIUS * Math.min(view.width, view.height);
  const parts = !name || (isLarge && state.zoom > 1.5) ? children.flatMap((child) => regionsToName(depth + 1, child)) : [];
  return parts.length ? parts : name ? [{ column: level, group: region, name }] : [];
}

function toName() {
  const column = colorColumn();
  if (state.naming === "regions") return levels[0]?.names.flatMap((_, region) => regionsToName(0, region)) ?? [];
  if (state.naming !== "colors" || column?.kind !== "labels") return [];
  return column.groups.flatMap(({ name, anchor }, group) => (anchor ? [{ column, group, name }] : []));
}

// For each name: its bright rows in view, and the one nearest to its middle. For each
// cell of the stage: the shares of groups, and of the picked rows, that lie in it.
function survey(names) {
  const [across, down] = [view.width, view.height].map((side) => Math.ceil(side / CELL));
  const shares = new Float32Array(across * down);
  const byColumn = new Map(names.map(({ column }) => [column, []]));
  for (const name of names) {
    const { anchor, size } = coloringOf(name.column).groups[name.group];
    byColumn.get(name.column)[name.group] = Object.assign(name, { size, seen: 0, gap: Infinity, middle: pixelOf(anchor[0]) });
  }
  const lookups = [...byColumn].map(([column, ofGroup]) => [coloringOf(column).ofRow, ofGroup]);
  const { groups, ofRow } = coloringOf(state.naming === "regions" ? levels[0] : colorColumn());
  const step = Math.ceil(drawnRows.length / (40000 * state.zoom ** 2)) || 1;
  for (let i = 0; i < drawnRows.length; i += step) {
    const row = drawnRows[i];
    const [x, y] = [pixelX(flat.xs[row]), pixelY(flat.ys[row])];
    if (standing[row] !== BRIGHT || x < 0 || y < 0 || x >= view.width || y >= view.height) continue;
    let size = Math.min(groups[ofRow[row]].size, picked?.length ?? n);
    for (const [groupOf, ofGroup] of lookups) {
      const name = ofGroup[groupOf[row]];
      if (!name) continue;
      const gap = (x - name.middle[0]) ** 2 + (y - name.middle[1]) ** 2;
      if (gap < name.gap) Object.assign(name, { gap, at: [x, y] });
      name.seen += step;
      size = Math.min(size, name.size);
    }
    shares[Math.floor(y / CELL) * across + Math.floor(x / CELL)] += step / size;
  }
  return ([x, y], width) => {
    let sum = 0;
    for (let top = y - LINE_HEIGHT / 2; top < y + LINE_HEIGHT / 2; top += CELL)
      for (let left = x - width / 2; left < x + width / 2; left += CELL) sum += shares[Math.floor(top / CELL) * across + Math.floor(left / CELL)];
    return sum;
  };
}

// The places to try for a name, nearest first: its own middle, and the end of its line.
function placesAround([x, y], width) {
  const aside = STEPS_ASIDE.flatMap((step) =>
    [[0, -1], [0, 1], [1, 0], [-1, 0], [0.7, -1], [-0.7, -1], [0.7, 1], [-0.7, 1]].map(([right, down]) => {
      const end = [x + right * step * LINE_HEIGHT, y + down * step * LINE_HEIGHT];
      return { middle: [end[0] + (right * width) / 2, end[1] + (down * LINE_HEIGHT) / 2], end };
    }),
  );
  return [{ middle: [x, y] }, ...aside];
}

// Larger groups are named first. One that finds no room waits for a zoom. It returns
// the lines from the names that stand aside.
function placeNames() {
  const names = toName();
  const covered = names.length ? survey(names) : null;
  const [taken, leaders, spans] = [[], [], []];
  let room = MOST_AREA * view.width * view.height;
  // A group of which only a few stray rows are picked gets no name.
  const isSeen = ({ seen, size }) => seen > 0 && (!picked || seen > 0.1 * Math.min(size, picked.length));
  for (const { name, at } of names.filter(isSeen).sort((a, b) => b.seen - a.seen)) {
    const text = cut(name.replace(/\s+/g, " "), 48);
    const width = ruler.measureText(text).width;
    const isInside = ([x, y]) => x > width / 2 && x < view.width - width / 2 && y > TOOLS_HEIGHT + LINE_HEIGHT / 2 && y < view.height - LINE_HEIGHT;
    const isFree = ([x, y]) => taken.every((box) => Math.abs(x - box.x) > (width + box.width) / 2 + 10 || Math.abs(y - box.y) > LINE_HEIGHT + 2);
    const place = placesAround(at, width).find(({ middle }) => isInside(middle) && isFree(middle) && covered(middle, width) < MOST_COVERED);
    if (!place) continue;
    const [x, y] = place.middle;
    taken.push({ x, y, width });
    spans.push(written("span", text, { style: `left: ${x}px; top: ${y}px` }));
    if (place.end) leaders.push([at, place.end]);
    if ((room -= width * LINE_HEIGHT) < 0) break;
  }
  byId("names").replaceChildren(...spans);
  return leaders;
}
