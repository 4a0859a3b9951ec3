// The legend, whose lines pick and hide groups, and the colour bar.
/** @import {Coloring, Column, Group} from "./types.d.ts" */
import { byId, element, fillList, written } from "#dom";
import { drawnRows } from "#dots";
import { picked, toggle } from "#selection";
import { change, colors, keyOf, state } from "#state";
import { sizesIn } from "#statistics";
import { abridged, cut, grouped, percent } from "#text";

const MOST_TOLD_APART = 30; // Beyond so many colours, some look alike.
/** The groups that the legend shows, and what brings each line up to date. */
let shown = {
  groups: /** @type {Group[]} */ ([]),
  updates: /** @type {((sizes: number[]) => void)[]} */ ([]),
};

/** @type {(group: Group, at: number, key: string) => HTMLElement} */
function lineOf({ name = "", color, size, isMade }, at, key) {
  const count = element("small");
  const parts = [
    element("i", [], { style: `background: ${color}` }),
    written("span", abridged(name, 120)),
    count,
  ];
  const button = element("button", parts, {
    title: cut(name, 500),
    onclick: () => change(() => toggle(state.chosen, key, at)),
  });
  const box = element("input", [], { type: "checkbox", title: "Show", ariaLabel: `Show ${cut(name, 200)}` });
  box.onchange = () => change(() => toggle(state.hidden, key, at));
  shown.updates.push((sizes) => {
    button.ariaPressed = String(state.chosen[key]?.includes(at) ?? false);
    box.checked = !state.hidden[key]?.includes(at);
    const share = percent(sizes[at] / ((picked ?? drawnRows).length || 1));
    count.textContent = `${grouped(sizes[at])}${picked || sizes[at] < size ? ` of ${grouped(size)}` : ""} · ${share}`;
  });
  return element("li", [box, button], { className: isMade ? "made" : "" });
}

/** @type {(column: Column, coloring: Coloring) => string} */
function noteOn(column, { groups, bar }) {
  if (column.note) return column.note;
  if (bar) return [column.scale, bar.caption].filter(Boolean).join(", ");
  if (column.kind === "text") return "Only texts that repeat get a colour. Search to find others.";
  return groups.length > MOST_TOLD_APART
    ? "So many colours look alike. Click a line to find its rows."
    : (column.scale ?? "");
}

export function showLegend() {
  const { column, ...coloring } = colors();
  const { groups, bar } = coloring;
  if (groups !== shown.groups) {
    shown = { groups, updates: [] };
    const list = element("ul");
    fillList(
      list,
      groups.flatMap((group, at) =>
        group.size && group.name !== undefined ? [lineOf(group, at, keyOf(state.color))] : [],
      ),
      2,
    );
    const scale = bar
      ? [
          element("div", [], {
            className: "bar",
            style: `background: linear-gradient(to right, ${bar.colors})`,
          }),
          element(
            "div",
            bar.ticks.map((tick) => element("small", cut(tick, 40))),
            { className: "ends" },
          ),
        ]
      : [];
    byId("legend").replaceChildren(
      ...scale,
      element("p", column ? noteOn(column, coloring) : "", { className: "note" }),
      list,
    );
    byId("legend").scrollTop = 0;
  }
  const sizes = sizesIn(coloring, picked ?? drawnRows);
  for (const update of shown.updates) update(sizes);
}
