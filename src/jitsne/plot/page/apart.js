// What sets the picked rows apart from the other visible ones.
/** @import {Column, Rows} from "./types.d.ts" */
import { usualScale } from "#coloring";
import { everyRow, table } from "#data";
import { byId, element, written } from "#dom";
import { DIMMED, standing } from "#selection";
import { colored } from "#state";
import { commoner, groupShares, shifted, wordShares } from "#statistics";
import { cut } from "#text";

const [LEAST_GAP, MOST_LISTED] = [0.15, 6];
// Rows that differ by chance have a gap of over this / sqrt(their number) once in twenty.
const BY_CHANCE = 1.36;

/** @type {(column: Column, here: Rows, there: Rows) => import("#statistics").Finding & {column: Column}} */
function contrast(column, here, there) {
  const coloring = colored(column, usualScale(column));
  const findings = [commoner(groupShares(coloring, here), groupShares(coloring, there))];
  if (column.kind === "text") findings.push(commoner(wordShares(column, here), wordShares(column, there)));
  if (coloring.bar) findings.unshift(shifted(column, here, there));
  return { column, ...findings.sort((a, b) => b.gap - a.gap)[0] };
}

/** @param {Rows} picked */
export function listApart(picked) {
  const rest = everyRow.filter((row) => standing[row] === DIMMED);
  // One row differs from the rest in everything.
  const findings =
    picked.length > 1 && rest.length ? table.map((column) => contrast(column, picked, rest)) : [];
  const least = Math.max(
    LEAST_GAP,
    Math.min(BY_CHANCE * Math.sqrt(1 / picked.length + 1 / rest.length), 0.9),
  );
  const best = findings.filter(({ gap }) => gap >= least).sort((a, b) => b.gap - a.gap);
  const lines = best.slice(0, MOST_LISTED).map(({ column, subject = "", text = "", gap }) => {
    const parts = [
      element("b", written("bdi", cut(column.name, 60))),
      " ",
      written("bdi", cut(subject, 60)),
      text,
    ];
    return element("li", parts, {
      style: `background: linear-gradient(to right, #e1ecf9 ${Math.round(100 * gap)}%, #f5f6f8 0)`,
    });
  });
  const heading = best.length ? "What sets them apart from the rest:" : "No column sets them apart.";
  byId("apart").replaceChildren(...(findings.length ? [element("p", heading), ...lines] : []));
}
