// What sets the picked rows apart from the other visible ones. Each comparison gives a
// gap between two shares, from 0 to 1.
const LEAST_GAP = 0.15;

function countsOf(column, rows) {
  const [counts, { codes }] = [new Uint32Array(column.texts.length), column];
  for (const row of rows) counts[codes[row]]++;
  return counts;
}

function groupShares(column, rows) {
  const { groups, ofRow } = coloringOf(column);
  const counts = groups.map(() => 0);
  for (const row of rows) counts[ofRow[row]]++;
  const isNamed = (group) => group.isGap || (group.name !== undefined && !group.isMade);
  return new Map(groups.flatMap((group, i) => (isNamed(group) ? [[group.name, counts[i] / rows.length]] : [])));
}

function wordShares(column, rows) {
  const step = Math.ceil(rows.length / 3000); // A sample shows the common words.
  const sample = rows.filter((_, i) => i % step === 0);
  const result = new Map();
  for (const row of sample)
    for (const word of new Set(cell(column, row).slice(0, 2000).toLowerCase().match(/[\p{L}\p{M}]{3,}/gu)))
      result.set(`“${word}”`, (result.get(`“${word}”`) ?? 0) + 1 / sample.length);
  return result;
}

function commoner(here, there) {
  let best = { gap: 0 };
  for (const [name, share] of here) {
    const other = there.get(name) ?? 0;
    if (share - other > best.gap) best = { gap: share - other, name, share, other };
  }
  return { gap: best.gap, text: best.gap && [written("bdi", cut(best.name, 60)), ` in ${percent(best.share)}, against ${percent(best.other)}`] };
}

// The median of the known values: its text, and a number by which it is ordered.
function medianOf(column, counts, total) {
  const [low, high] = [Math.floor((total + 1) / 2), Math.floor(total / 2) + 1].map((rank) => counts.findIndex((count) => (rank -= count) <= 0));
  const numbers = numbersOf(column);
  const text = low === high ? column.texts[low] : numbers ? String(+(numbers[low] / 2 + numbers[high] / 2).toPrecision(15)) : `between ${column.texts[low]} and ${column.texts[high]}`;
  return { text, order: numbers ? numbers[low] / 2 + numbers[high] / 2 : low + high };
}

// Its gap is the Kolmogorov-Smirnov distance of the values that are known.
function shifted(column, sides) {
  const counts = sides.map((rows) => countsOf(column, rows).subarray(0, column.known));
  const totals = counts.map((side) => side.reduce((a, b) => a + b, 0));
  const [sums, numbers] = [[0, 0], numbersOf(column)];
  let widest = { gap: 0 };
  for (let code = 0; code < column.known && Math.min(...totals) > 0; code++) {
    sums[0] += counts[0][code];
    sums[1] += counts[1][code];
    if (numbers && numbers[code] === numbers[code + 1]) continue; // Two spellings of one value.
    const excess = sums[1] / totals[1] - sums[0] / totals[0];
    if (Math.abs(excess) > widest.gap) widest = { gap: Math.abs(excess), sign: Math.sign(excess), code, sums: [...sums] };
  }
  if (!widest.gap) return widest;
  const [ours, theirs] = counts.map((side, i) => medianOf(column, side, totals[i]));
  const [inside, outside] = widest.sums.map((sum, i) => percent(widest.sign > 0 ? 1 - sum / totals[i] : sum / totals[i]));
  const text = Math.sign(ours.order - theirs.order) === widest.sign
    ? `${widest.sign > 0 ? "higher" : "lower"}: median ${ours.text}, against ${theirs.text}`
    : `${widest.sign > 0 ? "above" : "up to"} ${column.texts[widest.code]} in ${inside}, against ${outside}`;
  return { gap: widest.gap + 1e-9, text: [text] };
}

function contrast(column, sides) {
  const findings = [commoner(...sides.map((rows) => groupShares(column, rows)))];
  if (column.kind === "text") findings.push(commoner(...sides.map((rows) => wordShares(column, rows))));
  if (column.steps) findings.push(shifted(column, sides));
  return { name: column.name, ...findings.sort((a, b) => b.gap - a.gap)[0] };
}

function listApart() {
  const rest = everyRow.filter((row) => standing[row] === DIMMED);
  // One row differs from the rest in everything.
  const findings = picked.length > 1 && rest.length ? table.map((column) => contrast(column, [picked, rest])) : [];
  const least = Math.max(LEAST_GAP, Math.min(1.36 * Math.sqrt(1 / picked.length + 1 / rest.length), 0.9));
  const best = findings.filter(({ gap }) => gap >= least).sort((a, b) => b.gap - a.gap).slice(0, 6);
  const lines = best.map(({ name, text, gap }) =>
    element("li", [element("b", written("bdi", cut(name, 60))), " ", ...text], { style: `background: linear-gradient(to right, #e1ecf9 ${percent(gap)}, #f5f6f8 0)` }),
  );
  const heading = best.length ? "What sets them apart from the rest:" : "No column sets them apart.";
  byId("apart").replaceChildren(...(findings.length ? [element("p", heading), ...lines] : []));
}
