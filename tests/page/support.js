// A column as the page gets it, from its cells. A gap is null.
export function columnOf(name, cells, kind) {
  const isNumeric = cells.some((cell) => typeof cell === "number");
  const known = [...new Set(cells.filter((cell) => cell !== null))].sort(
    isNumeric ? (a, b) => a - b : undefined,
  );
  return {
    name,
    kind: kind ?? (isNumeric ? "values" : "labels"),
    texts: [...known.map(String), ""],
    known: known.length,
    codes: Uint32Array.from(cells, (cell) => (cell === null ? known.length : known.indexOf(cell))),
    numbers: isNumeric ? known : undefined,
  };
}
