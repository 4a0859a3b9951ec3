// The page's behaviour. `_page_data.py` describes the data that it reads.
// Users' text enters the page only as text nodes, and plotly is never given any.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { columns, axes: [xs, ys] } = data;
const map = byId("map");
const everyRow = Array.from(xs.keys());
const [GREY, DIMMED] = ["#cccccc", "#dde0e5"];
const [LISTED_ROWS, LISTED_COLUMNS, HOVERED_COLUMNS] = [100, 60, 16];
const hasWebGL = Boolean(document.createElement("canvas").getContext("webgl"));
let picked = null; // The rows that a lasso, a search or the legend has picked out.
let groups = []; // For each line of the legend or step of the colour bar: colour and rows.
let layers = []; // The rows of each of plotly's traces.

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const cut = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const brief = (text) => (/^-?\d*\.\d{7,}$/.test(text) ? String(+(+text).toPrecision(5)) : text);
const cell = (column, row) => column.texts[column.codes[row]] ?? "";
const position = (row) => data.rows?.[row] ?? row;
const colorColumn = () => columns[byId("color").value];

function element(tag, children, properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
}

// ---- Drawing

function groupsOf(column) {
  if (!column) return [{ color: "#3f90da", rows: everyRow }];
  const made = column.colors.map((color, i) => ({ color, name: column.texts[column.shown?.[i]], rows: [] }));
  const [other, missing] = ["other", "missing"].map((name) => ({ color: GREY, name, rows: [] }));
  const ofCode = column.steps?.flatMap((size, step) => Array(size).fill(made[step])) ?? [];
  column.shown?.forEach((code, i) => (ofCode[code] = made[i]));
  column.codes.forEach((code, row) => (code < 0 ? missing : (ofCode[code] ?? other)).rows.push(row));
  return [...made, other, missing].filter((group) => group.rows.length);
}

function flags(rows) {
  const isIn = new Uint8Array(xs.length);
  for (const row of rows) isIn[row] = 1;
  return isIn;
}

// A trace of one colour is several times faster than one with a colour for each point.
// The colours take turns in several rounds, so that none hides the others.
function draw() {
  const isIn = flags(picked ?? everyRow);
  const rounds = Math.max(1, Math.min(4, Math.floor(64 / groups.length)));
  const bySize = [...groups].sort((a, b) => b.rows.length - a.rows.length);
  layers = [{ color: DIMMED, rows: everyRow.filter((row) => !isIn[row]) }];
  for (let round = 0; round < rounds; round++)
    for (const { color, rows } of bySize)
      layers.push({ color, rows: rows.filter((row) => isIn[row] && row % rounds === round) });
  layers = layers.filter((layer) => layer.rows.length);
  const sizeFor = (n) => Math.max(2.2, Math.min(9, 260 / Math.sqrt(n)));
  const traces = layers.map(({ color, rows }) => ({
    type: hasWebGL ? "scattergl" : "scatter",
    mode: "markers",
    x: Float64Array.from(rows, (row) => xs[row]),
    y: Float64Array.from(rows, (row) => ys[row]),
    marker: { color, opacity: 0.85, size: sizeFor(color === DIMMED ? xs.length : (picked ?? xs).length * (picked ? 4 : 1)) },
    hoverinfo: "none",
  }));
  const axis = (name) => ({ visible: false, range: map.layout?.[name].range ?? wholeRange(name) });
  const layout = {
    xaxis: axis("xaxis"),
    yaxis: { ...axis("yaxis"), scaleanchor: data.dimensions > 1 && "x" },
    margin: { l: 0, r: 0, t: 0, b: 0 },
    dragmode: map.layout?.dragmode ?? "pan",
    hovermode: "closest",
    showlegend: false,
  };
  return Plotly.react(map, traces, layout, { scrollZoom: true, displayModeBar: false, doubleClick: false, showTips: false, plotGlPixelRatio: devicePixelRatio });
}

function wholeRange(axis) {
  const values = axis === "xaxis" ? xs : ys;
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const margin = (high - low) * 0.04 || 1;
  return [low - margin, high + margin];
}

function setRanges(rangeOf) {
  return Plotly.relayout(map, { "xaxis.range": rangeOf("xaxis"), "yaxis.range": rangeOf("yaxis") });
}

function zoom(factor) {
  setRanges((axis) => {
    const [low, high] = map.layout[axis].range;
    return [-1, 1].map((side) => (low + high + side * factor * (high - low)) / 2);
  });
}

// Larger clusters are named first. A name that finds no room nearby waits for a zoom.
function placeNames(moving = {}) {
  const column = colorColumn();
  const share = (value, axis) => {
    const [low, high] = [0, 1].map((end) => moving[`${axis}.range[${end}]`] ?? map.layout[axis].range[end]);
    return (value - low) / (high - low);
  };
  const taken = [];
  byId("names").replaceChildren();
  for (const [code, x, y] of (byId("show-names").checked && column?.places) || []) {
    const name = byId("names").appendChild(element("span", cut(column.texts[code], 80)));
    const [width, height] = [name.offsetWidth, name.offsetHeight + 1];
    const left = share(x, "xaxis") * map.clientWidth - width / 2;
    const isFree = (top) => !taken.some((box) => left < box.left + box.width && box.left < left + width && Math.abs(top - box.top) < height - 1);
    const top = [-0.5, 0.5, -1.5].map((lines) => (1 - share(y, "yaxis")) * map.clientHeight + lines * height).find(isFree);
    name.style.cssText = `left: ${left}px; top: ${top}px`;
    if (top === undefined) name.remove();
    else taken.push({ left, top, width });
  }
}

function legendLine(group) {
  const parts = [element("i", [], { style: `background: ${group.color}` }), element("span", cut(group.name, 200))];
  const line = element("button", [...parts, element("small", group.rows.length.toLocaleString("en"))], { title: cut(group.name, 500) });
  line.onclick = () => {
    const pressed = groups.filter((other) => (other.line?.ariaPressed === "true") !== (other === group));
    pick(pressed.length ? pressed.flatMap((other) => other.rows) : null, "legend");
    for (const other of pressed) other.line.ariaPressed = "true";
  };
  return (group.line = line);
}

function recolor() {
  const column = colorColumn();
  groups = groupsOf(column);
  const key = groups.filter((group) => group.name !== undefined).map(legendLine);
  if (column?.ends) {
    const [low, high] = column.ends.map((code) => brief(column.texts[code]));
    const ends = [(column.ends[0] > 0 ? "≤ " : "") + low, (column.ends[1] < column.texts.length - 1 ? "≥ " : "") + high];
    key.unshift(
      element("div", [], { className: "bar", style: `background: linear-gradient(to right, ${column.colors})` }),
      element("div", ends.map((end) => element("small", end)), { className: "ends" }),
    );
  }
  byId("legend").replaceChildren(...key);
  byId("naming").hidden = !column?.places;
  return draw().then(() => placeNames());
}

function showTip({ points: [point], event }) {
  const row = layers[point.curveNumber].rows[point.pointIndex];
  const shown = [...new Set([colorColumn(), ...columns])].filter(Boolean);
  const lines = shown.slice(0, HOVERED_COLUMNS).flatMap((column) => [cut(column.name, 40), cut(brief(cell(column, row)), 240)]);
  if (shown.length > HOVERED_COLUMNS) lines.push("…", count(shown.length - HOVERED_COLUMNS, "more column"));
  const [tip, stage] = [byId("tip"), map.getBoundingClientRect()];
  tip.replaceChildren(...["row", String(position(row)), ...lines].map((text) => element("span", text)));
  tip.hidden = false;
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14);
  tip.style.left = `${beside(event.clientX - stage.left, tip.offsetWidth, stage.width)}px`;
  tip.style.top = `${beside(event.clientY - stage.top, tip.offsetHeight, stage.height)}px`;
}

// ---- What sets rows apart. Each comparison gives a gap between two shares, from 0 to 1.

function shares(column, rows) {
  const result = new Float64Array(column.texts.length + 1); // Missing cells come first.
  for (const row of rows) result[column.codes[row] + 1] += 1 / rows.length;
  return result;
}

function wordShares(column, rows) {
  const step = Math.ceil(rows.length / 3000); // A sample shows the common words.
  const sample = rows.filter((_, i) => i % step === 0);
  const result = new Map();
  for (const row of sample)
    for (const word of new Set(cell(column, row).toLowerCase().match(/\p{L}{3,}/gu)))
      result.set(word, (result.get(word) ?? 0) + 1 / sample.length);
  return result;
}

function commoner(here, elsewhere, describe) {
  let best = { gap: 0 };
  here.forEach((share, key) => {
    const other = elsewhere(key) ?? 0;
    if (share - other > best.gap) best = { gap: share - other, key, share, other };
  });
  return { ...best, text: best.gap && `${describe(best.key)} in ${percent(best.share)}, against ${percent(best.other)}` };
}

function contrast(column, rows, rest) {
  const [here, there] = [shares(column, rows), shares(column, rest)];
  const findings = [commoner(here, (i) => there[i], (i) => cut(column.texts[i - 1] ?? "missing", 60))];
  if (column.kind === "text") {
    const elsewhere = wordShares(column, rest);
    findings.push(commoner(wordShares(column, rows), (word) => elsewhere.get(word), (word) => `“${cut(word, 60)}”`));
  }
  if (column.kind === "values" && Math.max(here[0], there[0]) < 0.999) {
    // This gap is the Kolmogorov-Smirnov distance of the values that are present.
    const [below, medians] = [[0, 0], []];
    let widest = { gap: 0, sign: 0 };
    column.texts.forEach((_, code) => {
      [here, there].forEach((side, i) => {
        below[i] += side[code + 1] / (1 - side[0]);
        if (below[i] >= 0.5) medians[i] ??= code;
      });
      const gap = Math.abs(below[1] - below[0]);
      if (gap > widest.gap) widest = { gap, sign: Math.sign(below[1] - below[0]), code, below: [...below] };
    });
    const [ours, theirs, limit] = [...medians, widest.code].map((code) => brief(column.texts[code] ?? ""));
    const [inside, outside] = (widest.below ?? below).map((share) => percent(widest.sign > 0 ? 1 - share : share));
    const text = Math.sign(medians[0] - medians[1]) === widest.sign
      ? `${widest.sign > 0 ? "higher" : "lower"}: median ${ours}, against ${theirs}`
      : `${widest.sign > 0 ? "above" : "up to"} ${limit} in ${inside}, against ${outside}`;
    findings.unshift({ gap: widest.gap + 1e-9, text });
  }
  return { name: column.name, ...findings.sort((a, b) => b.gap - a.gap)[0] };
}

function listApart(rows) {
  const isIn = flags(rows);
  const rest = everyRow.filter((row) => !isIn[row]);
  const findings = rows.length && rest.length ? columns.map((column) => contrast(column, rows, rest)) : [];
  const best = findings.filter(({ gap }) => gap >= 0.15).sort((a, b) => b.gap - a.gap).slice(0, 6);
  const lines = best.map(({ name, text, gap }) =>
    element("li", [element("b", cut(name, 60)), ` ${text}`], { style: `background: linear-gradient(to right, #e1ecf9 ${percent(gap)}, #f5f6f8 0)` }),
  );
  const heading = best.length ? "What sets them apart from the rest:" : "No column sets them apart.";
  byId("apart").replaceChildren(...(findings.length ? [element("p", heading), ...lines] : []));
}

// ---- Picking rows, and taking them away

function pick(rows, source) {
  picked = rows?.sort((a, b) => a - b) ?? null;
  if (source !== "search") byId("search").value = "";
  for (const { line } of groups) if (line) line.ariaPressed = "false";
  byId("hint").hidden = !(byId("selection").hidden = !picked);
  if (picked) {
    const shown = columns.slice(0, LISTED_COLUMNS);
    const line = (tag, texts) => element("tr", texts.map((text) => element(tag, cut(text, 200), { title: cut(text, 1000) })));
    const lines = picked.slice(0, LISTED_ROWS).map((row) => line("td", [String(position(row)), ...shown.map((column) => brief(cell(column, row)))]));
    byId("rows").replaceChildren(line("th", ["row", ...shown.map((column) => column.name)]), ...lines);
    byId("count").textContent = count(picked.length, "row") + (source === "search" ? " found" : "");
    byId("more").textContent = picked.length > LISTED_ROWS || shown.length < columns.length ? "This is the start of the list. The download has all of it." : "";
    byId("download").disabled = !picked.length;
    listApart(picked);
  }
  return draw();
}

function search() {
  const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const wanted = folded(byId("search").value.trim());
  const isIn = new Uint8Array(xs.length);
  for (const column of !wanted ? [] : byId("scope").value < 0 ? columns : [columns[byId("scope").value]]) {
    column.folded ??= column.kind === "values" ? column.texts : column.texts.map(folded);
    const matches = column.folded.map((text) => text.includes(wanted));
    column.codes.forEach((code, row) => (isIn[row] |= code >= 0 && matches[code]));
  }
  pick(wanted ? everyRow.filter((row) => isIn[row]) : null, "search");
}

// Where a spreadsheet could find a formula, as in the command's csv_output.py. An apostrophe there disarms it.
const FORMULA = /(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])(?! *(?:[+-]+|[+-](?:inf|infinity|nan|[$€£]?[0-9.,' ]*[0-9]\.?(?:e[+-]?[0-9]+)?(?: ?[%$€£°]| [a-zµ°/]{1,6}|[a-z]{1,3})?)) *(?:[;\t\r\n]|$))/gi;

function csvField(text) {
  const safe = text.replace(FORMULA, "'");
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function download() {
  const axes = data.axes.slice(0, data.dimensions);
  const names = columns.map((column) => column.name);
  const unused = (name) => (names.includes(name) ? unused(`${name}_`) : name);
  const header = [...names, ...[...axes.map((_, i) => `tsne${i}`), "row"].map(unused)];
  const lines = picked.map((row) => [...columns.map((column) => cell(column, row)), ...axes.map((axis) => String(axis[row])), String(position(row))]);
  const text = [header, ...lines].map((line) => `${line.map(csvField)}\r\n`).join("");
  // Excel needs the byte-order mark to read anything beyond ASCII.
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  element("a", [], { href: URL.createObjectURL(file), download: "selection.csv" }).click();
}

function setMode(mode) {
  for (const id of ["pan", "lasso"]) byId(id).ariaPressed = String(id === mode);
  Plotly.relayout(map, { dragmode: mode });
}

async function start() {
  byId("title").textContent = document.title = data.title;
  byId("about").textContent = [`${count(xs.length, "row")}.`, ...data.notes].join(" ");
  for (const id of ["color", "scope"]) columns.forEach((column, i) => byId(id).add(new Option(cut(column.name, 80), i)));
  byId("color").value = data.color;
  byId("show-names").checked = true;
  await recolor();
  let typing;
  byId("search").oninput = byId("scope").onchange = () => {
    clearTimeout(typing);
    typing = setTimeout(search, 250);
  };
  byId("color").onchange = recolor;
  byId("show-names").onchange = () => placeNames();
  byId("pan").onclick = () => setMode("pan");
  byId("lasso").onclick = () => setMode("lasso");
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("reset").onclick = () => setRanges(wholeRange);
  byId("clear").onclick = () => pick(null);
  byId("download").onclick = download;
  map.on("plotly_hover", showTip);
  map.on("plotly_unhover", () => (byId("tip").hidden = true));
  map.on("plotly_relayouting", placeNames);
  map.on("plotly_relayout", () => placeNames());
  map.on("plotly_selected", (lasso) => {
    if (!lasso?.lassoPoints) return;
    const rows = lasso.points.map((point) => layers[point.curveNumber].rows[point.pointIndex]);
    setTimeout(() => pick(rows, "lasso")); // plotly must finish with its outline first.
  });
  addEventListener("resize", async () => {
    const [[low, high], [left, right]] = [map.layout.xaxis.range, wholeRange("xaxis")];
    await Plotly.Plots.resize(map);
    if (low <= left && high >= right) setRanges(wholeRange); // A whole map stays whole.
  });
  document.body.dataset.ready = "true";
}

start();
