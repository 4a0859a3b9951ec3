// Draws the page from the state, whenever that changes.
import { saveState, storedState } from "#address";
import { annotations } from "#annotations";
import { addControls, showControls } from "#controls";
import { data, levels, n, table } from "#data";
import { byId } from "#dom";
import { drawDots, stackRows } from "#dots";
import { listFilters } from "#filters";
import { listenToGestures } from "#gestures";
import { showLegend } from "#legend";
import { drawMarks } from "#marks";
import { placeNames } from "#names";
import { connect } from "#notebook";
import { listPicked, showPinned } from "#rows";
import { select } from "#selection";
import { events, moved, state } from "#state";
import { counted } from "#text";
import { canTurn, measureView } from "#view";

let frame = 0;
// What the list of picked rows was last made from. Making it takes long in a wide table.
let listed = { choice: "", annotations };

function draw(isRestacked = canTurn()) {
  cancelAnimationFrame(frame);
  frame = 0;
  measureView();
  if (isRestacked) stackRows();
  drawDots();
  placeNames();
  drawMarks();
  byId("tip").hidden = true;
  saveState();
}

function show() {
  const { chosen, hidden, lassos, query, scope, given, color } = state;
  const choice = JSON.stringify([chosen, hidden, lassos, query, scope, given, color]);
  if (choice !== listed.choice || annotations !== listed.annotations) {
    listed = { choice, annotations };
    select();
    listPicked();
  }
  listFilters();
  showPinned();
  showControls();
  draw(true);
  showLegend();
}

function open() {
  const [stored, flaw] = storedState();
  Object.assign(state, stored);
  byId("link").textContent = flaw;
  events.dispatchEvent(new Event("change"));
}

const scales = new Set(table.flatMap(({ scale }) => scale || []));
const scale = scales.size
  ? `Its channels are ${[...scales].join(", or ")}, unlike those that the file stores.`
  : "";
byId("about").textContent = [`${counted(n, "row")}.`, scale, ...data.notes].join(" ").trim();
const hasBold = levels.some(({ distinct }) => distinct?.includes(true));
byId("verdict").textContent = data.verdict + (hasBold ? " The names of distinct regions are bold." : "");
byId("left-out").hidden = !data.leftOut.length;
byId("left-out").append(data.leftOut.join(", "));
addControls();
listenToGestures();
events.addEventListener("change", show);
// Many moves within one frame are drawn once.
events.addEventListener("move", () => {
  frame ||= requestAnimationFrame(() => draw());
});
addEventListener("hashchange", open);
open();
connect();
new ResizeObserver(moved).observe(byId("stage"));
document.body.dataset.ready = "true";
