import assert from "node:assert/strict";
import test from "node:test";
import { search } from "#search";
import { columnOf } from "./support.js";

const columns = [
  columnOf("label", [4, 4, 9, 14], "labels"),
  columnOf("predicted", [4, 9, 9, null], "labels"),
  columnOf("cut", ["Ideal", "Very Good", "Good", "Food and Drink"]),
  columnOf("carat", [0.5, 1, 1.5, 2]),
  columnOf("price", [400, 1200, 5000, 7500]),
  columnOf("bmi", [20, 25, 30, 35]),
  columnOf("BMI", [90, 95, 110, 120]),
  columnOf("dry mass (g)", [-1, 0, 1, 2]),
  columnOf(
    "ts",
    ["2026-01-10", "2026-01-10 12:00:00", "2026-01-10 12:00:30", "2026-02-01 08:00:00"],
    "times",
  ),
  columnOf("note", ["GNU R package", "Rust and Go", "going far: std::vector", "足球比赛"], "text"),
  columnOf("e", Array(4).fill("[384 values]"), "vectors"),
];
const found = (query, scope = columns) => search(query, columns, scope, 4);
const rowsOf = ({ isIn, problem }) => problem ?? [0, 1, 2, 3].filter((row) => isIn[row]);

for (const [query, rows] of [
  ["label!=predicted", [1, 3]],
  ["label<predicted", [1]],
  ["label=4 and predicted=9", [1]],
  ["label == 4 & predicted == 9", [1]],
  ["label=14 or label=4 and carat<1", [0, 3]],
  ["not label=4", [2, 3]],
  ["go AND NOT rust", [2]],
  ["cut=='Ideal'", [0]],
  ["cut=“Very Good”", [1]],
  ["cut=Very Good", [1]],
  ["CUT=good", [2]],
  ["cut:good", [1, 2]],
  ["cut=Food and Drink and price>0", [3]],
  ["1<carat<2", [2]],
  ["2 >= carat >= 1.5 far", [2]],
  ["carat:1..1.5", [1, 2]],
  ["price>5,000", [3]],
  ["price>$1,000", [1, 2, 3]],
  ["price=17", []],
  ["bmi>100", []],
  ["BMI>100", [2, 3]],
  ["dry mass (g) <= -1", [0]],
  ["ts>2026-01-10 12:00", [2, 3]],
  ["ts<=2026-01-10T12:00", [0, 1]],
  ["ts=2026-01", [0, 1, 2]],
  ["values", []],
  ['"R"', [0]],
  ['"go"', [1]],
  ['"比赛"', [3]],
  ["std::vector", [2]],
  ["go rust", [1]],
  ["carat＞1", [2, 3]],
])
  test(`${query} finds its rows`, () => assert.deepEqual(rowsOf(found(query)), rows));

for (const [query, cause] of [
  ["prise>5", /no column “prise”. Did you mean “price”/],
  ["prise:5", /no column “prise”/],
  ["Bmi>100", /may be “bmi” or “BMI”/],
  ["price>cheap", /neither a number nor a column/],
  ["carat>1,5", /neither a number/],
  ["price>", /missing after/],
  ["label=4 and", /missing after “and”/],
  ["cut>Good", /holds no numbers/],
  ["cut!=Idael", /No cell of “cut” is “Idael”/],
  ["ts>yesterday", /no time/],
  ["(label=4 or label=9)", /no column|bracket/],
  ["price>5 000", /“000” needs a column/],
  ["label=4 or 9", /“9” needs a column/],
  ["price>carat * 2", /a sign/],
  ["ts>2026-01-10 9:00", /“9:00” needs a column/],
  ["ts>2026-13-45", /no time/],
  ["cut is Ideal", /“cut” is a column/],
  ["1<carrat<2", /no column “carrat”. Did you mean “carat”/],
  ["rust*", /a sign/],
  ["-rust", /a sign/],
  ["rust|go", /a sign/],
  ['"never closed', /quotation mark/],
])
  test(`${query} is not understood`, () => assert.match(found(query).problem, cause));

test("a comparison without a name applies to the chosen column", () => {
  assert.deepEqual(rowsOf(found(">1", [columns[3]])), [2, 3]);
});
