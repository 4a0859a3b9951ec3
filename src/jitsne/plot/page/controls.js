// The buttons and lists: what each does to the state, and how each shows it.
/** @import {Scale} from "./types.d.ts" */
import { ANNOTATED, annotate, annotations } from "#annotations";
import { scalesOf } from "#coloring";
import { columns, everyRow, maps } from "#data";
import { byId, control, element, reveal } from "#dom";
import { download, linesOf, offerCopy } from "#download";
import { MODES, setMode } from "#gestures";
import { pin } from "#rows";
import { picked } from "#selection";
import { canCompare, compare } from "#shares";
import { change, earlier, firstView, hasRegionNames, keyOf, moved, nothingPicked, state, undo } from "#state";
import { cut } from "#text";
import { moveView } from "#view";

const WAYS = ["across", "up", "depth"];
const TYPING_PAUSE = 250;
let typing = 0;

/** @param {number} factor */
function zoom(factor) {
  moveView(factor);
  moved();
}

function nameSelection() {
  const [rows, name] = [picked ?? [], control("name").value.trim()];
  control("name").value = "";
  change(() => {
    annotate(rows, name);
    // The names' numbers may have changed, and the next selection starts afresh.
    delete state.hidden[`${ANNOTATED} categories`];
    Object.assign(state, nothingPicked(), annotations.length ? { color: ANNOTATED, naming: "colors" } : {});
  });
  byId("map").focus({ preventScroll: true });
}

/** Maps that are lined up can be compared under one zoom. @param {number} map */
const switchTo = (map) =>
  Object.assign(state, maps[map].axes.length === maps[state.map].axes.length ? { map } : firstView(map));

/** An axis that is in use elsewhere trades places with this one's. @type {(way: number, wanted: number) => void} */
function chooseAxis(way, wanted) {
  state.axes = state.axes.map((axis, i) => (i === way ? wanted : axis === wanted ? state.axes[way] : axis));
  state.turn = [0, 0];
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (
    document.querySelector("dialog[open]") ||
    (event.target instanceof HTMLInputElement && event.target.value && event.target.type !== "checkbox")
  )
    return;
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (event.key === "Escape" && state.pinned >= 0) pin(-1);
  else if (event.key === "Escape" && picked) change(() => Object.assign(state, nothingPicked()));
}

export function addControls() {
  for (const id of ["color", "scope"])
    for (const [i, { name }] of columns.entries()) control(id).add(new Option(cut(name, 80), String(i)));
  for (const [i, { name }] of maps.entries()) control("maps").add(new Option(cut(name, 60), String(i)));
  byId("maps").hidden = maps.length < 2;
  if (!hasRegionNames) byId("naming").firstElementChild?.remove();
  byId("axes").append(...WAYS.map((way) => element("select", [], { id: way, ariaLabel: `Axis ${way}` })));
  /** @type {Record<string, (value: string) => unknown>} */
  const onChoices = {
    color: (value) => Object.assign(state, { color: Number(value) }),
    scope: (value) => Object.assign(state, { scope: Number(value) }),
    naming: (naming) => Object.assign(state, { naming }),
    scale: (value) => Object.assign(state.scales, { [state.color]: value }),
    maps: (value) => switchTo(Number(value)),
    ...Object.fromEntries(
      WAYS.map((way, i) => [way, (/** @type {string} */ value) => chooseAxis(i, Number(value))]),
    ),
  };
  for (const [id, choose] of Object.entries(onChoices))
    control(id).onchange = () => change(() => choose(control(id).value));
  const onClicks = {
    "zoom-in": () => zoom(2),
    "zoom-out": () => zoom(0.5),
    reset: () => change(() => Object.assign(state, firstView(state.map), { axes: state.axes })),
    clear: () => change(() => Object.assign(state, nothingPicked())),
    unpin: () => pin(-1),
    undo,
    compare,
    annotate: nameSelection,
    download: () => download("selection.csv", linesOf(picked ?? [])),
    copy: () => offerCopy(linesOf(picked ?? [])),
    "download-all": () => download("annotations.csv", linesOf(everyRow)),
    ...Object.fromEntries(MODES.map((mode) => [mode, () => setMode(mode)])),
  };
  for (const [id, action] of Object.entries(onClicks)) byId(id).onclick = action;
  for (const dialog of document.querySelectorAll("dialog"))
    dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
  byId("name").onkeydown = (event) =>
    event.key === "Enter" && !event.isComposing && picked?.length ? nameSelection() : undefined;
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = window.setTimeout(() => {
      typing = 0;
      change(() => Object.assign(state, { query: control("search").value }));
      reveal("filters");
    }, TYPING_PAUSE);
  };
  document.onkeydown = shortcut;
}

export function showControls() {
  const { color, naming, scope, map, query } = state;
  for (const [id, value] of Object.entries({ color, naming, scope, maps: map }))
    control(id).value = String(value);
  for (const id of ["color", "scope"])
    Object.assign(control(id).options[ANNOTATED + 1], {
      hidden: !annotations.length,
      disabled: !annotations.length,
    });
  control("scale").disabled = color < 0;
  if (color >= 0) {
    for (const option of control("scale").options)
      option.disabled = !scalesOf(columns[color]).includes(/** @type {Scale} */ (option.value));
    control("scale").value = keyOf(color).split(" ")[1];
  }
  const { axes } = maps[map];
  byId("axes").hidden = axes.length < 4;
  for (const [i, way] of WAYS.entries())
    control(way).replaceChildren(
      ...axes.map((_, axis) => new Option(`${way}: ${axis}`, String(axis), false, axis === state.axes[i])),
    );
  if (!typing && control("search").value !== query) control("search").value = query;
  control("undo").disabled = !earlier.length;
  byId("compare").hidden = !canCompare();
  byId("download-all").hidden = !annotations.length;
  byId("hint").hidden = Boolean(picked) || state.pinned >= 0;
  setMode();
}
