// Connects the controls to the state, and draws the page from it.
let leaders = [];
let frame = null;

const flatFor = remembering((axes, turn) => flattened({ axes, turn }));

function draw() {
  cancelAnimationFrame(frame);
  frame = null;
  measureView();
  if (flat !== (flat = flatFor(state.axes, state.turn)) || !drawnRows) stackRows();
  drawDots();
  drawMarks((leaders = placeNames()), outline);
  byId("tip").hidden = true;
  saveState();
}

// After a change of the view alone. Many changes within one frame are drawn once.
const redraw = () => (frame ??= requestAnimationFrame(draw));

function showPanels() {
  showPinned();
  byId("hint").hidden = Boolean(picked) || state.pinned >= 0;
}

// Make any change to the state, and show it.
function change(edit) {
  edit();
  select();
  for (const id of ["color", "naming", "scope"]) byId(id).value = state[id];
  byId("axes").childNodes.forEach((list, i) => (list.value = state.axes[i]));
  if (byId("search").value !== state.query) byId("search").value = state.query;
  showLegend();
  listFilters();
  listPicked();
  showPanels();
  drawnRows = null;
  draw();
}

// On a small screen the panel would otherwise open out of sight.
function reveal(id) {
  const [aside, panel] = [document.querySelector("aside"), byId(id)];
  const isInSight = panel.offsetTop >= aside.scrollTop && panel.offsetTop + (id === "pin" ? 400 : 200) < aside.scrollTop + aside.clientHeight;
  if (!panel.hidden && !isInSight) aside.scrollTop = panel.offsetTop;
}

function pin(row) {
  state.pinned = row;
  showPanels();
  draw();
  reveal("pin");
}

function addControls() {
  for (const id of ["color", "scope"]) {
    columns.forEach((column, i) => byId(id).add(new Option(cut(column.name, 80), i)));
    byId(id).onchange = () => change(() => (state[id] = Number(byId(id).value)));
  }
  if (!hasRegionNames) byId("naming").remove(0);
  byId("naming").onchange = () => change(() => (state.naming = byId("naming").value));
  if (axes.length < 3) byId("turn").remove();
  ["across", "up", "depth"].slice(0, axes.length > 3 ? 3 : 0).forEach((way, i) => {
    const list = element("select", axes.map((_, axis) => new Option(`${way}: ${axis}`, axis)), { id: way, ariaLabel: `Axis ${way}` });
    // An axis that is in use elsewhere trades places with this one's.
    const swapped = (axis, j) => (j === i ? Number(list.value) : axis === Number(list.value) ? state.axes[i] : axis);
    list.onchange = () => change(() => Object.assign(state, { axes: state.axes.map(swapped), turn: [0, 0] }));
    byId("axes").append(list);
  });
  let typing;
  byId("search").oninput = () => {
    state.query = byId("search").value;
    clearTimeout(typing);
    typing = setTimeout(() => (change(() => {}), reveal("filters")), 250);
  };
  const onClicks = {
    "zoom-in": () => (moveView(2), draw()),
    "zoom-out": () => (moveView(0.5), draw()),
    reset: () => (["centre", "zoom", "turn"].forEach((key) => (state[key] = firstState()[key])), draw()),
    clear: () => change(() => Object.assign(state, { chosen: {}, lassos: [], query: "" })),
    unpin: () => pin(-1),
    download,
  };
  for (const [id, action] of Object.entries(onClicks)) byId(id).onclick = action;
  for (const button of document.querySelectorAll("#turn, #pan, #lasso")) button.onclick = () => setMode(button.id);
}

byId("title").textContent = document.title = data.title;
byId("about").textContent = [`${counted(n, "row")}.`, ...data.notes].join(" ");
addControls();
setMode(mode);
listenToGestures(byId("map"));
(onhashchange = () => change(() => (state = storedState())))();
new ResizeObserver(redraw).observe(stage);
document.body.dataset.ready = "true";
