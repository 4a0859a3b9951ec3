// Showing rows: under the pointer, pinned with their neighbours, and in the list.
const [LISTED_ROWS, LISTED_COLUMNS, HOVERED_COLUMNS] = [100, 60, 16];
const sheetUrls = [];
const lackingImages = new Set(data.images?.lacking);

// Texts and ids come first, since they tell a reader most, and then the colours' column.
function telling() {
  const color = table.includes(colorColumn()) ? [colorColumn()] : [];
  const namesRows = (column) => column.kind === "text" || /(^|[\W_])(id|index)$/i.test(column.name);
  return [...new Set([...table.filter(namesRows).slice(0, HOVERED_COLUMNS / 2), ...color, ...table])];
}

// A list with the row's thumbnail, or an empty one.
function thumbnailOf(row) {
  if (!data.images || lackingImages.has(row)) return [];
  const { sheets, across, side } = data.images;
  const [sheet, place] = [Math.floor(row / across ** 2), row % across ** 2];
  if (sheet >= sheets.length) return [];
  sheetUrls[sheet] ??= URL.createObjectURL(new Blob([bytesOf(sheets[sheet].split(",")[1])]));
  const [left, top] = [place % across, Math.floor(place / across)].map((at) => (100 * at) / (across - 1));
  const style = `background: url(${sheetUrls[sheet]}) ${left}% ${top}% / ${100 * across}%`;
  return [element("div", [], { className: side < 32 ? "thumb tiny" : "thumb", role: "img", style })];
}

const pairs = (lines) => lines.flat().map((text) => written("span", text));

function showTip(row, [x, y]) {
  const [tip, shown] = [byId("tip"), telling()];
  tip.hidden = row < 0;
  if (row < 0) return;
  const most = data.images ? HOVERED_COLUMNS / 4 : HOVERED_COLUMNS;
  const lines = shown.slice(0, most).map((column) => [cut(column.name, 40), cut(cell(column, row), 240)]);
  if (shown.length > most) lines.push(["…", `Click for ${counted(shown.length - most, "more column")}`]);
  tip.replaceChildren(...thumbnailOf(row), ...pairs([["row", String(positions[row])], ...lines]));
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14);
  tip.style.left = `${beside(x, tip.offsetWidth, view.width)}px`;
  tip.style.top = `${beside(y, tip.offsetHeight, view.height)}px`;
}

// `marks` has a heading, and then a text for each row, to stand before its cells.
function fillTable(id, rows, marks = []) {
  const shown = telling().slice(0, LISTED_COLUMNS);
  const cells = (tag, texts) => texts.map((text) => written(tag, cut(text, 200), { title: cut(text, 1000) }));
  const line = (tag, picture, texts) => element("tr", [...(data.images ? [element(tag, picture)] : []), ...cells(tag, texts)]);
  const lines = rows.map((row, i) => {
    const texts = [...marks.slice(i + 1, i + 2), String(positions[row]), ...shown.map((column) => cell(column, row))];
    return Object.assign(line("td", thumbnailOf(row), texts), { onclick: () => pin(row) });
  });
  byId(id).replaceChildren(line("th", [], [...marks.slice(0, 1), "row", ...shown.map((column) => column.name)]), ...lines);
}

function listPicked() {
  byId("selection").hidden = !picked;
  if (!picked) return;
  fillTable("rows", [...picked.slice(0, LISTED_ROWS)]);
  byId("count").textContent = counted(picked.length, "row") + (state.query.trim() ? " found" : "");
  const isCut = picked.length > LISTED_ROWS || table.length > LISTED_COLUMNS;
  byId("more").textContent = isCut ? "This is the start of the list. The download has all of it." : "";
  byId("download").disabled = !picked.length;
  listApart();
}

function showPinned() {
  const row = state.pinned;
  byId("pin").hidden = row < 0;
  if (row < 0) return;
  byId("pin-title").textContent = `Row ${positions[row]}`;
  const lines = [...telling(), ...levels].map((column) => [column.name, cell(column, row)]);
  byId("cells").replaceChildren(...thumbnailOf(row), ...pairs(lines));
  const near = neighborsOf(row);
  const here = near.filter((neighbor) => neighbor.row !== undefined);
  const outside = here.length < near.length ? ` This page's sample lacks ${near.length - here.length} of them.` : "";
  const kept = near.filter(({ isKept }) => isKept).length;
  byId("near").hidden = byId("trust").hidden = !near.length;
  byId("trust").textContent = `The map keeps ${kept} of its ${near.length} nearest rows in the data. Red lines lead to the others.${outside}`;
  fillTable("neighbors", here.map((neighbor) => neighbor.row), ["kept", ...here.map(({ isKept }) => (isKept ? "yes" : "no"))]);
}
