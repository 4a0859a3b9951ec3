// A button for each thing that picks or hides rows, which undoes it.
/** @import {Sets} from "./types.d.ts" */
/** @typedef {[string, () => unknown]} Chip */
import { byId, element, fillList } from "#dom";
import { found } from "#selection";
import { change, coloringAt, state } from "#state";
import { counted, cut } from "#text";

/** @type {(sets: Sets, verb: string) => Chip[]} */
const ofGroups = (sets, verb) =>
  Object.entries(sets).map(([key, chosen]) => {
    const { column, groups } = coloringAt(key);
    return [
      `${cut(column.name, 40)} ${verb} ${cut(chosen.map((i) => groups[i].name).join(" or "), 120)}`,
      () => delete sets[key],
    ];
  });

export function listFilters() {
  const chips = [...ofGroups(state.chosen, "is"), ...ofGroups(state.hidden, "hides")];
  if (state.given) chips.push(["picked in Python", () => Object.assign(state, { given: null })]);
  if (state.lassos.length)
    chips.push([counted(state.lassos.length, "lasso"), () => Object.assign(state, { lassos: [] })]);
  if (state.query.trim())
    chips.push([`search: ${cut(state.query, 80)}`, () => Object.assign(state, { query: "" })]);
  byId("filters").hidden = !chips.length;
  fillList(
    byId("chips"),
    chips.map(([text, remove]) => element("li", element("button", text, { onclick: () => change(remove) }))),
  );
  byId("problem").textContent = found.problem ? `Not understood. ${cut(found.problem, 300)}` : "";
  byId("search").ariaInvalid = String(Boolean(found.problem));
}
