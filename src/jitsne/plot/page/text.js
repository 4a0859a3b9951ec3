// Words and numbers as the page writes them.
const letters = new Intl.Segmenter();

/** @type {(n: number) => string} */
export const grouped = (n) => n.toLocaleString("en");
/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A share that is neither none nor all never reads as either. @param {number} share */
export function percent(share) {
  const whole = Math.round(100 * share);
  if (whole === 0 && share > 0) return "<1%";
  return whole === 100 && share < 1 ? ">99%" : `${whole}%`;
}

/** Without accents, letter case and runs of spaces. @param {string} text */
export const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replace(/\s+/g, " ");

/**
 * At most so many letters as a reader counts them, so that no emoji is split.
 * @type {(text: string, most: number) => string}
 */
export function cut(text, most) {
  if (text.length <= most) return text;
  let left = most;
  for (const { index } of letters.segment(text)) if (left-- === 0) return `${text.slice(0, index)}…`;
  return text;
}

/**
 * Long names often differ only at their ends, so the middle goes.
 * @type {(text: string, most: number) => string}
 */
export function abridged(text, most) {
  const parts = text.length > most ? Array.from(letters.segment(text), (part) => part.segment) : [];
  if (parts.length <= most) return text;
  return `${parts.slice(0, most / 2).join("")}…${parts.slice(1 - most / 2).join("")}`;
}

/** Each with three digits, or with as many more as tell it from the next. @param {number[]} values */
export function rounded(values) {
  return values.map((value, i) => {
    const step = Math.abs(value - (values[i + 1] ?? values[i - 1]));
    const needed = Math.ceil(Math.log10(Math.abs(value) / step)) + 1;
    const digits = Number.isFinite(needed) ? Math.min(Math.max(needed, 3), 15) : 3;
    return String(Number(value.toPrecision(digits)));
  });
}

/** @type {(name: string, taken: string[]) => string} */
export const unusedName = (name, taken) => (taken.includes(name) ? unusedName(`${name}_`, taken) : name);

/** @param {string} text */
export function checksum(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (Math.imul(sum, 31) + text.charCodeAt(i)) >>> 0;
  return sum;
}
