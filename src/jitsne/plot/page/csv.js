// A table as CSV, in which no spreadsheet finds a formula.

// Where one could start, as in the command's `write/csv.py`. An apostrophe disarms it.
const FORMULA =
  /(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])(?! *(?:[+-]+|[+-](?:inf|infinity|nan|[$€£]?[0-9.,' ]*[0-9]\.?(?:e[+-]?[0-9]+)?(?: ?[%$€£°]| [a-zµ°/]{1,6}|[a-z]{1,3})?)) *(?:[;\t\r\n]|$))/gi;

/** @param {string} text */
export function csvField(text) {
  const safe = text.replace(FORMULA, "'");
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {string[][]} lines */
export const csvOf = (lines) => lines.map((line) => `${line.map(csvField)}\r\n`).join("");
