// The picked rows as a CSV file.

// Where a spreadsheet could find a formula, as in the command's csv_output.py. An apostrophe there disarms it.
const FORMULA = /(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])(?! *(?:[+-]+|[+-](?:inf|infinity|nan|[$€£]?[0-9.,' ]*[0-9]\.?(?:e[+-]?[0-9]+)?(?: ?[%$€£°]| [a-zµ°/]{1,6}|[a-z]{1,3})?)) *(?:[;\t\r\n]|$))/gi;

function csvField(text) {
  const safe = text.replace(FORMULA, "'");
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// The shortest text that gives this very coordinate back.
function coordinate(axis, row) {
  if (axis instanceof Float64Array) return String(axis[row]);
  let digits = 6;
  while (Math.fround(axis[row].toPrecision(digits)) !== axis[row]) digits++;
  return String(Number(axis[row].toPrecision(digits)));
}

function download() {
  const taken = table.map((column) => column.name);
  const unused = (name) => (taken.includes(name) ? unused(`${name}_`) : name);
  const added = [
    ...axes.slice(0, data.dimensions).map((axis, i) => [`tsne${i}`, (row) => coordinate(axis, row)]),
    ...levels.flatMap(({ codes, names }, i) => [
      [`region${i}`, (row) => String(codes[row])],
      [`region${i}_name`, (row) => names[codes[row]]],
    ]),
    ["row", (row) => String(positions[row])],
  ];
  const lines = Array.from(picked, (row) => [...table.map((column) => cell(column, row)), ...added.map(([, of]) => of(row))]);
  const text = [[...taken, ...added.map(([name]) => unused(name))], ...lines].map((line) => `${line.map(csvField)}\r\n`).join("");
  // Excel needs the byte-order mark to read anything beyond ASCII.
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  element("a", [], { href: URL.createObjectURL(file), download: "selection.csv" }).click();
}
