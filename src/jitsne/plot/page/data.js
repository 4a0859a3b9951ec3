// The map and its table, unpacked. `_page_data.py` and `_page_columns.py` write them.
const data = JSON.parse(byId("data").textContent);
const n = data.count;
const everyRow = Uint32Array.from({ length: n }, (_, row) => row);
const [GAP_GREY, OTHER_BLUE] = ["#b4b4b4", "#3f90da"];

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

// A number for each row, in whichever of the two types has that length.
function unpacked(base64, Short, Long) {
  const { buffer } = bytesOf(base64);
  return new (buffer.byteLength === n * Short.BYTES_PER_ELEMENT ? Short : Long)(buffer);
}

const codesOf = (base64) => unpacked(base64, Uint8Array, Uint32Array);
const axes = data.axes.map((axis) => unpacked(axis, Float32Array, Float64Array));
const positions = data.rows ? codesOf(data.rows) : everyRow; // In the user's table.
const table = data.columns.map((column) => ({ ...column, codes: codesOf(column.codes) }));
const cell = (column, row) => column.texts[column.codes[row]];

// The number of each known text, or undefined for a column that has none.
function numbersOf(column) {
  if (column.numbers === true) column.numbers = column.texts.slice(0, column.known).map(Number);
  if (typeof column.numbers === "string") column.numbers = new Float64Array(bytesOf(column.numbers).buffer);
  return column.numbers;
}

// Each level of regions also serves as a column of categories.
const levels = data.levels.map(({ codes, names, colors, anchors }, depth) => {
  const texts = names.map((name, region) => (name ? `${region}: ${name}` : `${region}`));
  const groups = texts.map((name, i) => ({ name, color: colors[i], texts: [i, i + 1], anchor: anchors[i] }));
  const name = `regions, level ${depth}`;
  return { name, kind: "labels", codes: codesOf(codes), texts, known: texts.length, groups, names };
});

const neighborWords = data.neighbors && bytesOf(data.neighbors.words);

// A row's true neighbours, nearest first. `row` is undefined for one outside the sample.
function neighborsOf(row) {
  const found = [];
  for (let rank = 0; rank < (data.neighbors?.count ?? 0); rank++) {
    const at = 3 * (row * data.neighbors.count + rank);
    const word = neighborWords[at] | (neighborWords[at + 1] << 8) | (neighborWords[at + 2] << 16);
    if (word >> 1 <= n) found.push({ row: word >> 1 < n ? word >> 1 : undefined, isKept: word % 2 === 1 });
  }
  return found;
}

// The share of its true neighbours that each row keeps, in tenths. It is counted at first use.
const trust = data.neighbors && {
  name: "neighbours kept",
  kind: "values",
  texts: [...Array.from({ length: 11 }, (_, tenths) => String(tenths / 10)), ""],
  known: 11,
  numbers: true,
  ends: [0, 10],
  steps: Array(11).fill(1),
  colors: "#b2182b #cb4a36 #e0754b #eea065 #f0c987 #c9d6a8 #9cc7c0 #6faccb #468ec2 #2a6cb0 #17468f".split(" "),
  isLowOnTop: true,
  get codes() {
    const tenths = (near) => (near.length ? Math.round((10 * near.filter((x) => x.isKept).length) / near.length) : 11);
    return (this.counted ??= Uint8Array.from(everyRow, (row) => tenths(neighborsOf(row))));
  },
};

const columns = [...table, ...levels, ...(trust ? [trust] : [])];

// How a column colours the rows: its groups, and each row's group.
function coloringOf(column) {
  if (!column) return { groups: [{ color: OTHER_BLUE, size: n }], ofRow: new Uint32Array(n) };
  if (column.coloring) return column.coloring;
  const groups = (column.groups ?? column.colors.map((color) => ({ color }))).map((group) => ({ ...group, size: 0 }));
  const ofText = new Uint32Array(column.texts.length).fill(groups.length).fill(groups.length + 1, column.known);
  let start = 0;
  groups.forEach((group, i) => ofText.fill(i, ...(group.texts ?? [start, (start += column.steps[i])])));
  const unused = (name) => (groups.some((group) => group.name?.toLowerCase() === name) ? unused(`(${name})`) : name);
  groups.push(
    { name: unused("other"), color: groups.length ? "#c9d7e6" : OTHER_BLUE, size: 0, isMade: true },
    { name: unused("missing"), color: GAP_GREY, size: 0, isMade: true, isGap: true },
  );
  const ofRow = Uint32Array.from(column.codes, (code) => ofText[code]);
  for (const group of ofRow) groups[group].size++;
  return (column.coloring = { groups, ofRow });
}
