// The search. A row matches if a cell holds the whole text, or if it matches every part:
// a word, "a phrase", a range such as 1..3 or >5, or one of those in a named column.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/\s+/g, " ");
// A column's name needs no quotes, whatever it holds.
const NAMES = columns.map(({ name }) => `${folded(name).trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}|`).filter((name) => /[ <>=:]/.test(name)).join("");
const PART = new RegExp(`(?:(${NAMES}"[^"]*"|[^\\s"<>=:]+?) ?(?=!=|[<>=:]))?(?:([<>=!]=|[<>=:]) ?)?("[^"]*"|\\S+)`, "g");
const unquoted = (text) => text.replace(/^"(.*)"$/, "$1");
const foldedTexts = (column) => (column.folded ??= column.texts.map(folded));
const numberIn = (text) => (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(text) ? Number(text) : undefined);

// A function from a known text's place to its order against a bound, if the two compare.
function comparing(column, bound) {
  if (column.kind === "times" && /^\d{4}(-|$)/.test(bound)) {
    return (code) => {
      const start = foldedTexts(column)[code].slice(0, bound.length);
      return start < bound ? -1 : Number(start > bound);
    };
  }
  const [numbers, number] = [numbersOf(column), numberIn(bound)];
  return numbers && number !== undefined && ((code) => Math.sign(numbers[code] - number) || 0);
}

// Whether each text of the column passes one part of the search.
function passing(column, sign, wanted, isNamed) {
  if (sign === "==") sign = "=";
  if (sign === "!=") return passing(column, "=", wanted, isNamed).map((passes) => !passes);
  // Without a name, "3.." is more likely the end of a sentence than a range.
  const range = wanted.match(isNamed ? /^(?!\.\.$)(.*?)\.\.(.*)$/ : /^(.+?)\.\.(.+)$/)?.slice(1);
  const limits = range && (!sign || sign === ":" || sign === "=") ? [[">=", range[0]], ["<=", range[1]]].filter(([, bound]) => bound) : [[sign || ":", wanted]];
  const tests = limits.map(([how, bound]) => {
    // In a named column of numbers, 4 is not 14.
    const order = (how !== ":" || isNamed) && comparing(column, bound);
    const orders = { "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] }[how] ?? [0];
    if (order) return (code) => code < column.known && orders.includes(order(code));
    const texts = foldedTexts(column);
    if (range || how === ":") return (code) => texts[code].includes(wanted);
    return (code) => how === "=" && texts[code].trim() === wanted;
  });
  return Uint8Array.from(column.texts, (_, code) => tests.every((test) => test(code)));
}

function rowsPassing(among, sign, wanted, isNamed) {
  const isIn = new Uint8Array(n);
  for (const column of among) {
    const [passes, { codes }] = [passing(column, sign, wanted, isNamed), column];
    for (let row = 0; row < n; row++) isIn[row] |= passes[codes[row]];
  }
  return isIn;
}

function rowsFound(query, scope) {
  const [wanted, among] = [folded(query).trim(), scope < 0 ? table : [columns[scope]]];
  const parts = [...wanted.matchAll(PART)].flatMap(([whole, name, sign, text]) => {
    const named = name ? columns.filter((column) => folded(column.name).trim() === unquoted(name)) : [];
    if (named.length) return [rowsPassing(named, sign, unquoted(text), true)];
    if (!name && (scope >= 0 || sign !== "!=")) return [rowsPassing(among, sign, unquoted(text), false)];
    return whole.split(" ").map((word) => rowsPassing(among, "", word, false));
  });
  const isIn = new Uint8Array(n);
  for (const column of parts.length === 1 && /^[^\s"<>=:]+$/.test(wanted) ? [] : among) {
    const [holds, { codes }] = [foldedTexts(column).map((text) => text.includes(wanted)), column];
    for (let row = 0; row < n; row++) isIn[row] |= holds[codes[row]];
  }
  return isIn.map((isWhole, row) => isWhole || parts.every((part) => part[row]));
}
