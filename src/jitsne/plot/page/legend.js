// The legend, whose lines pick and hide groups, and the colour bar.
const MOST_TOLD_APART = 30; // Beyond so many colours, some look alike.
let legendColumn = null;

function legendLine(group, at) {
  const parts = [element("i", [], { style: `background: ${group.color}` }), written("span", cut(group.name, 200))];
  const button = element("button", [...parts, element("small", group.size.toLocaleString("en"))], { title: cut(group.name, 500) });
  const box = element("input", [], { type: "checkbox", title: "Show", ariaLabel: `Show ${cut(group.name, 200)}` });
  button.onclick = () => change(() => toggle(state.chosen, at));
  box.onchange = () => change(() => toggle(state.hidden, at));
  group.showState = () => {
    button.ariaPressed = String(state.chosen[state.color]?.includes(at) ?? false);
    box.checked = !state.hidden[state.color]?.includes(at);
  };
  return element("li", [box, button], { className: group.isMade ? "made" : "" });
}

function colorBar({ ends, texts, known, colors }) {
  const signs = [ends[0] > 0 ? "≤ " : "", ends[1] < known - 1 ? "≥ " : ""];
  return [
    element("div", [], { className: "bar", style: `background: linear-gradient(to right, ${colors})` }),
    element("div", ends.map((code, i) => element("small", signs[i] + texts[code])), { className: "ends" }),
  ];
}

function noteOn(column) {
  if (column === trust) return `The share of a row's ${data.neighbors.count} nearest in the data that are as near in the map.`;
  if (column.scale) return `The numbers: ${column.scale}.`;
  if (column.kind === "text") return "Only texts that repeat get a colour. Search to find others.";
  return column.groups?.length > MOST_TOLD_APART ? "So many colours look alike. Click a line to find its rows." : "";
}

function showLegend() {
  const column = colorColumn();
  const { groups } = coloringOf(column);
  if (column !== legendColumn) {
    const lines = groups.flatMap((group, at) => (group.size && group.name !== undefined ? [legendLine(group, at)] : []));
    const note = column && noteOn(column);
    byId("legend").replaceChildren(...(column?.ends ? colorBar(column) : []), ...(note ? [element("p", note, { className: "note" })] : []), element("ul", lines));
    legendColumn = column;
  }
  for (const group of groups) group.showState?.();
}
