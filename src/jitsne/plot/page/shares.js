// The table of each region's or named selection's share of each category, such as a sample.
/** @import {Coloring} from "./types.d.ts" */
import { ANNOTATED, annotations } from "#annotations";
import { columns, data, levels, table } from "#data";
import { byId, control, element, written } from "#dom";
import { download } from "#download";
import { colored, state } from "#state";
import { crossed } from "#statistics";
import { abridged, cut, grouped } from "#text";

const MOST_SHOWN = 300;
const categorical = table.flatMap((column, at) => (column.kind === "labels" ? [at] : []));
const parts = () => [
  ...(annotations.length ? [ANNOTATED] : []),
  ...levels.map((_, depth) => table.length + depth),
  ...categorical,
];
export const canCompare = () => categorical.length > 0 && parts().length > 1;

/** @param {Coloring} coloring */
const present = ({ groups }) =>
  groups.flatMap(({ name = "", size }, at) => (size ? [{ name, size, at }] : []));

function tabulated() {
  const [down, across] = ["part", "by"].map((id) => columns[Number(control(id).value)]);
  const [rows, kinds] = [down, across].map((column) => colored(column, "categories"));
  return { down, across, counts: crossed(rows, kinds), rows: present(rows), kinds: present(kinds) };
}

function showShares() {
  const { down, across, counts, rows, kinds } = tabulated();
  const isOfKind = control("whole").value === "category";
  const heads = [down.name, ...kinds.map(({ name }) => name)].map((name) =>
    written("th", abridged(name, 40)),
  );
  const lines = rows.slice(0, MOST_SHOWN).map((row) => {
    const cells = kinds.map((kind) => {
      const [count, { size }] = [counts[row.at][kind.at], isOfKind ? kind : row];
      const style = `background: rgb(63 144 218 / ${(0.6 * count) / size})`;
      return element("td", `${((100 * count) / size).toFixed(1)}%`, {
        style,
        title: `${grouped(count)} of ${grouped(size)} rows`,
      });
    });
    return element("tr", [written("th", abridged(row.name, 60)), ...cells]);
  });
  byId("shares").replaceChildren(element("tr", heads), ...lines);
  byId("shares-note").textContent = [
    isOfKind
      ? `Each column is all the rows of one ${cut(across.name, 40)}, and sums to 100%.`
      : "Each line sums to 100%.",
    rows.length > MOST_SHOWN ? "The download has the further lines." : "",
    data.rows ? "Only this page's sample is counted." : "",
  ].join(" ");
}

function downloadShares() {
  const { down, across, counts, rows, kinds } = tabulated();
  const lines = rows.flatMap((row) =>
    kinds.map((kind) => {
      const count = counts[row.at][kind.at];
      return [row.name, kind.name, ...[count, count / kind.size, count / row.size].map(String)];
    }),
  );
  download("shares.csv", [[down.name, across.name, "rows", "share_of_category", "share_of_part"], ...lines]);
}

export function compare() {
  for (const [id, places] of Object.entries({ part: parts(), by: categorical })) {
    control(id).replaceChildren(
      ...places.map(
        (at) => new Option(cut(columns[at].name, 60), String(at), false, id === "by" && at === state.color),
      ),
    );
  }
  for (const id of ["part", "by", "whole"]) control(id).onchange = showShares;
  byId("download-shares").onclick = downloadShares;
  showShares();
  /** @type {HTMLDialogElement} */ (byId("comparing")).showModal();
}
