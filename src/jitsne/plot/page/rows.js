// Showing rows: under the pointer, pinned with their neighbours, and in the list.
/** @import {Pair} from "./types.d.ts" */
import { ANNOTATED, annotations } from "#annotations";
import { listApart } from "#apart";
import { bytesOf, cell, columns, data, levels, neighborsOf, positions, table } from "#data";
import { byId, control, element, fillList, reveal, written } from "#dom";
import { found, picked } from "#selection";
import { change, state } from "#state";
import { counted, cut } from "#text";
import { follow, view } from "#view";

const [LISTED_ROWS, LISTED_COLUMNS, HOVERED_COLUMNS] = [100, 60, 16];
/** @type {string[]} */
const sheetUrls = [];
const lackingImages = new Set(data.images?.lacking);
const ranked = [...table].sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));

/** The columns in the order of what they tell a reader now. */
function telling() {
  const first = ranked.filter((column) => !column.rank).slice(0, HOVERED_COLUMNS / 2);
  const wanted = [...found.matched.slice(0, 3), table[data.color], table[state.color]].filter((column) =>
    table.includes(column),
  );
  return [...new Set([...first, ...wanted, ...(annotations.length ? [columns[ANNOTATED]] : []), ...ranked])];
}

/** A list with the row's thumbnail, or an empty one. @param {number} row */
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

/** @param {string[][]} lines */
const pairs = (lines) => lines.flat().map((text) => written("span", text));

/** @type {(row: number, pixel: Pair) => void} */
export function showTip(row, [x, y]) {
  const [tip, shown] = [byId("tip"), telling()];
  tip.hidden = row < 0;
  if (row < 0) return;
  const most = data.images ? HOVERED_COLUMNS / 4 : HOVERED_COLUMNS;
  const lines = shown.slice(0, most).map((column) => [cut(column.name, 40), cut(cell(column, row), 240)]);
  if (shown.length > most) lines.push(["…", `Click for ${counted(shown.length - most, "more column")}`]);
  tip.replaceChildren(...thumbnailOf(row), ...pairs([["row", String(positions[row])], ...lines]));
  /** @type {(at: number, size: number, room: number) => number} */
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14);
  tip.style.left = `${beside(x, tip.offsetWidth, view.width)}px`;
  tip.style.top = `${beside(y, tip.offsetHeight, view.height)}px`;
}

/** -1 closes the pinned row. @type {(row: number, isFollowed?: boolean) => void} */
export function pin(row, isFollowed = false) {
  if (row === state.pinned && !isFollowed) return;
  change(() => {
    state.pinned = row;
    if (isFollowed) follow(row);
  });
  reveal("pin");
}

/**
 * `marks` has a heading, and then a text for each row, to stand before its cells.
 * @type {(id: string, rows: number[], marks?: string[]) => void}
 */
function fillTable(id, rows, marks = []) {
  const shown = telling().slice(0, LISTED_COLUMNS);
  /** @type {(tag: "th" | "td", texts: string[]) => HTMLElement[]} */
  const cells = (tag, texts) => texts.map((text) => written(tag, cut(text, 200), { title: cut(text, 1000) }));
  const lines = rows.map((row, i) => {
    const start = [
      ...(data.images ? [element("td", thumbnailOf(row))] : []),
      ...cells("td", marks.slice(i + 1, i + 2)),
    ];
    const number = element(
      "td",
      element("button", String(positions[row]), { ariaLabel: `Pin row ${positions[row]}` }),
    );
    return element(
      "tr",
      [
        ...start,
        number,
        ...cells(
          "td",
          shown.map((column) => cell(column, row)),
        ),
      ],
      { onclick: () => pin(row, true) },
    );
  });
  const heads = [
    ...(data.images ? [""] : []),
    ...marks.slice(0, 1),
    "row",
    ...shown.map((column) => column.name),
  ];
  fillList(byId(id), [element("tr", cells("th", heads)), ...lines]);
}

export function listPicked() {
  byId("selection").hidden = byId("picked").hidden = !picked;
  byId("count").textContent = picked
    ? counted(picked.length, "row") + (state.query.trim() ? " found" : "")
    : "";
  if (!picked) return;
  fillTable("rows", [...picked.slice(0, LISTED_ROWS)]);
  const isCut = picked.length > LISTED_ROWS || table.length > LISTED_COLUMNS;
  const whole = data.leftOut.length || data.rows ? "all that this page holds" : "all of it";
  byId("more").textContent = isCut ? `This is the start of the list. The download has ${whole}.` : "";
  for (const id of ["download", "copy", "annotate"]) control(id).disabled = !picked.length;
  listApart(picked);
}

export function showPinned() {
  const row = state.pinned;
  byId("pin").hidden = row < 0;
  if (row < 0) return;
  byId("pin-title").textContent = `Row ${positions[row]}`;
  byId("cells").replaceChildren(
    ...thumbnailOf(row),
    ...pairs([...telling(), ...levels].map((column) => [column.name, cell(column, row)])),
  );
  const near = neighborsOf(state.map, row);
  const [here, kept] = [
    near.filter((neighbor) => neighbor.row >= 0),
    near.filter(({ isKept }) => isKept).length,
  ];
  const outside =
    here.length < near.length ? ` This page's sample lacks ${near.length - here.length} of them.` : "";
  byId("near").hidden = byId("trust").hidden = !near.length;
  byId("trust").textContent =
    `The map keeps ${kept} of its ${near.length} nearest rows in the data. Red lines lead to the others.${outside} ${data.neighbors}`;
  fillTable(
    "neighbors",
    here.map((neighbor) => neighbor.row),
    ["kept", ...here.map(({ isKept }) => (isKept ? "yes" : "no"))],
  );
}
