import assert from "node:assert/strict";
import test from "node:test";
import { coloringOf } from "#coloring";
import { commoner, countsOf, crossed, medianOf, shifted, wordShares } from "#statistics";
import { abridged, percent, rounded } from "#text";
import { columnOf } from "./support.js";

const palette = { categories: Array(64).fill("#000000"), shades: ["a", "b", "c", "d"] };
let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed % 23;
}

test("medians and gaps are those of their definitions", () => {
  for (let size = 1; size < 40; size++) {
    const values = Array.from({ length: 50 }, random);
    const [column, rows] = [columnOf("v", values), [...values.keys()]];
    const [here, there] = [values.slice(0, size).sort((a, b) => a - b), values.slice(size)];
    const median = (here[Math.floor((size - 1) / 2)] + here[Math.floor(size / 2)]) / 2;
    assert.equal(medianOf(column, countsOf(column, rows.slice(0, size))).text, String(median));
    const below = (side, x) => side.filter((value) => value <= x).length / side.length;
    const gap = Math.max(...values.map((x) => Math.abs(below(here, x) - below(there, x))));
    assert.ok(Math.abs(shifted(column, rows.slice(0, size), rows.slice(size)).gap - gap) < 1e-12);
  }
});

test("gaps count for no median", () => {
  assert.equal(
    shifted(columnOf("v", [9, null, null, 1]), [0, 1, 2], [3]).text,
    "higher: median 9, against 1",
  );
});

test("the word whose share is most above the rest's sets texts apart", () => {
  const column = columnOf("t", ["the oak oak", "the oak", "the elm", "the oak"], "text");
  const finding = commoner(wordShares(column, [0, 1]), wordShares(column, [2, 3]));
  assert.deepEqual(finding, { gap: 0.5, subject: "“oak”", text: " in 100%, against 50%" });
});

test("each pair of categories is counted", () => {
  const [a, b] = [
    [1, 1, 2, 2],
    [5, 6, 6, 6],
  ].map((cells) => coloringOf(columnOf("", cells), "categories", palette));
  assert.deepEqual(
    crossed(a, b)
      .slice(0, 2)
      .map((line) => line.slice(0, 2)),
    [
      [1, 1],
      [0, 2],
    ],
  );
});

test("a marker is coloured on the scale that was mapped", () => {
  const marker = {
    ...columnOf(
      "CD8",
      [-2, -0.5, 0.5, 2.5, 6].map((x) => 150 * Math.sinh(x)),
    ),
    cofactor: 150,
  };
  const { ofRow, bar } = coloringOf(marker, "log", palette);
  assert.deepEqual([...ofRow], [0, 0, 1, 2, 3]);
  assert.deepEqual([bar.caption, bar.ticks[2]], ["arcsinh scale, cofactor 150", "544"]);
  assert.deepEqual([...coloringOf(marker, "bar", palette).ofRow], [0, 0, 0, 0, 3]);
});

test("many values become ranges of equal size, and infinities end no bar", () => {
  const { groups } = coloringOf(columnOf("v", [...Array(800).keys()]), "categories", palette);
  assert.deepEqual([groups[0].name, groups[7].size], ["0 to 99", 101]);
  const { bar } = coloringOf(columnOf("v", [Infinity, -1e308, 0.5, 1e308]), "bar", palette);
  assert.deepEqual([bar.ticks[0], bar.ticks[4]], ["-1e+308", "≥\u00a01e+308"]);
});

test("numbers and names are short, and still differ", () => {
  assert.deepEqual(rounded([0.1 + 0.2, 0.6123456]), ["0.3", "0.612"]);
  assert.equal(new Set(rounded([52.50037501, 52.50037502])).size, 2);
  assert.deepEqual([0, 0.001, 0.999, 1].map(percent), ["0%", "<1%", ">99%", "100%"]);
  assert.equal(abridged("a long name, number 1", 10), "a lon…er 1");
});
