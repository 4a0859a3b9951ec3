// The search. A row matches if it passes every part: a word, "whole words", or a
// comparison such as price>5, 1<carat<2 or label!=predicted. It also matches if one of
// its cells holds the whole text.
/** @import {Column} from "./types.d.ts" */
/** @import {Test} from "#matching" */
/** @typedef {{isIn?: Uint8Array, problem?: string, matched: Column[]}} Found */
import { against, escaped, foldedTexts, holding, Misunderstood, ordered } from "#matching";
import { folded } from "#text";

const SIGN = "(?:[<>=!]=|<>|[<>=:≤≥≠])";
/** @type {Record<string, string>} */
const SIGNS = { "==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=" };
/** @type {Record<string, string>} */
const MIRRORED = { "<": ">", "<=": ">=", ">": "<", ">=": "<=" };
const QUOTED = /^(?:"([^"]*)"|'([^']*)'(?!\p{L}))/u;
// The most words of a value without quotes, such as Very Good.
const MOST_WORDS = 12;

/** The pairs of letters that two names share, over their length. @type {(a: string, b: string) => number} */
function likeness(a, b) {
  const pairs = [...` ${a} `].slice(1).map((letter, i) => ` ${a}`[i] + letter);
  return pairs.filter((pair) => ` ${b} `.includes(pair)).length / (a.length + b.length);
}

class Reader {
  /**
   * @param {string} text
   * @param {Column[]} columns All that can be named.
   * @param {Column[]} scope Those for a part that names none.
   * @param {number} n
   */
  constructor(text, columns, scope, n) {
    this.rest = text;
    this.columns = columns;
    this.scope = scope.filter((column) => column.kind !== "vectors");
    this.n = n;
    this.hasCompared = false;
    /** @type {Set<Column>} */
    this.matched = new Set();
    // A column's name needs no quotes, whatever it holds.
    const names = columns
      .map(({ name }) => name.trim().replace(/\s+/g, " "))
      .filter((name) => text.toLowerCase().includes(name.toLowerCase()));
    const known = names.sort((a, b) => b.length - a.length).map((name) => `${escaped(name)}|`);
    this.name = `(?:${known.join("")}"[^"]*"|'[^']*'|[^\\s"<>=:!≤≥≠]+)`;
  }

  /** Pass what the pattern finds at the start, and return its parts. @param {RegExp} pattern */
  take(pattern) {
    const parts = this.rest.match(pattern);
    if (parts) this.rest = this.rest.slice(parts[0].length).trimStart();
    return parts;
  }

  /** @param {string} written */
  column(written) {
    const name = written.replace(/^(["'])(.*)\1$/, "$2");
    const exact = this.columns.find((column) => column.name.trim() === name);
    const alike = exact
      ? [exact]
      : this.columns.filter((column) => folded(column.name).trim() === folded(name));
    if (alike.length > 1)
      throw new Misunderstood(
        `“${name}” may be “${alike[0].name}” or “${alike[1].name}”. Write it as one of them.`,
      );
    return alike.at(0);
  }

  /** @param {string} name */
  unknown(name) {
    const scores = this.columns.map((column) => likeness(folded(name), folded(column.name)));
    const nearest = this.columns[scores.indexOf(scores.reduce((a, b) => Math.max(a, b)))];
    return new Misunderstood(`There is no column “${name}”. Did you mean “${nearest.name}”?`);
  }

  /** @type {(among: Column[], testOf: (column: Column) => Test | undefined) => Uint8Array} */
  rows(among, testOf) {
    const isIn = new Uint8Array(this.n);
    for (const column of among) {
      const [test, { codes }] = [testOf(column), column];
      const passes = new Uint8Array(column.texts.length).map((_, code) => Number(test?.(code) ?? 0));
      if (!passes.includes(1)) continue;
      this.matched.add(column);
      for (let row = 0; row < this.n; row++) isIn[row] |= passes[codes[row]];
    }
    return isIn;
  }

  /** The longest run of words that means something beside this column. @param {Column} column */
  value(column) {
    const quoted = this.take(QUOTED);
    if (quoted) return { text: quoted[1] ?? quoted[2], isQuoted: true };
    const ends = [...this.rest.matchAll(/\s|&|$/g)].slice(0, MOST_WORDS).map((end) => end.index);
    const runs = ends.map((end) => this.rest.slice(0, end));
    const isKnown = (/** @type {string} */ run) =>
      foldedTexts(column).includes(folded(run)) || ordered(column, "=", folded(run)) || this.column(run);
    const text = runs.findLast(isKnown) ?? runs[0];
    if (!text) throw new Misunderstood(`A value is missing after “${column.name}”.`);
    this.rest = this.rest.slice(text.length).trimStart();
    return { text, isQuoted: false };
  }

  /** @type {(column: Column, sign: string, value: {text: string, isQuoted: boolean}) => Uint8Array} */
  compared(column, written, value) {
    this.hasCompared = true;
    const [sign, wanted] = [SIGNS[written] ?? written, folded(value.text).trim()];
    if (sign === "!=") return this.compared(column, "=", value).map((passes) => 1 - passes);
    const [texts, test] = [foldedTexts(column), ordered(column, sign, wanted)];
    if (test) return this.rows([column], () => test);
    if (sign === ":" && (column.kind === "text" || !column.numbers))
      return this.rows([column], () => holding(column, wanted, value.isQuoted));
    if ("=:".includes(sign) && texts.includes(wanted))
      return this.rows([column], () => (code) => texts[code] === wanted);
    const other = this.column(value.text);
    if (other) {
      const passes = against(column, sign, other);
      this.matched.add(column).add(other);
      return new Uint8Array(this.n).map((_, row) => Number(passes(row)));
    }
    if (column.kind === "times")
      throw new Misunderstood(`“${value.text}” is no time such as 2026-01-31 12:00.`);
    if (column.numbers) throw new Misunderstood(`“${value.text}” is neither a number nor a column.`);
    throw new Misunderstood(
      sign === "="
        ? `No cell of “${column.name}” is “${value.text}”.`
        : `“${column.name}” holds no numbers, so ${sign} doesn't apply.`,
    );
  }

  /** Such as 1<carat<2 or 5<price. */
  between() {
    const parts = this.rest.match(
      new RegExp(
        `^([-+$€£.\\d][^\\s<>=≤≥]*(?: \\d\\d:[\\d:]+)?) ?([<>]=?|[≤≥]) ?(${this.name})(?=\\s|$|[<>≤≥&])`,
        "i",
      ),
    );
    if (!parts || this.column(parts[1])) return undefined;
    const column = this.column(parts[3]);
    if (!column) throw this.unknown(parts[3]);
    this.rest = this.rest.slice(parts[0].length).trimStart();
    const isIn = this.compared(column, MIRRORED[SIGNS[parts[2]] ?? parts[2]], {
      text: parts[1],
      isQuoted: true,
    });
    const sign = this.take(/^(?:[<>]=?|[≤≥])/);
    return sign
      ? this.compared(column, sign[0], this.value(column)).map((passes, row) => passes & isIn[row])
      : isIn;
  }

  /** Such as price>5, or >5 within the scope. */
  comparison() {
    const parts = this.rest.match(new RegExp(`^(${this.name})? ?(${SIGN})`, "i"));
    if (!parts) return undefined;
    const [whole, name, sign] = parts;
    const column = name ? this.column(name) : this.scope.length === 1 ? this.scope[0] : undefined;
    if (sign === ":" && (!column || !name)) return undefined; // As in a time or an address.
    if (name && !column) throw this.unknown(name);
    this.rest = this.rest.slice(whole.length).trimStart();
    if (column) return this.compared(column, sign, this.value(column));
    const [how, value] = [SIGNS[sign] ?? sign, folded(this.take(/^\S*/)?.[0] ?? "")];
    if (how === "!=" || !this.scope.some((each) => ordered(each, how, value)))
      throw new Misunderstood(`“${sign}${value}” needs a column's name before it.`);
    return this.rows(this.scope, (each) => ordered(each, how, value));
  }

  words() {
    const quoted = this.take(QUOTED);
    if (quoted)
      return this.rows(this.scope, (column) => holding(column, folded(quoted[1] ?? quoted[2]), true));
    const written = this.take(/^\S+/)?.[0] ?? "";
    // It would be sought in every cell, where the 9 of label=4 or 9 is meant for one.
    if (this.hasCompared && /^[\d.,:]+$/.test(written))
      throw new Misunderstood(`“${written}” needs a column's name before it, or quotation marks.`);
    const [word, isRange] = [folded(written), /^.+\.\..+$/.test(written)];
    const isIn = this.rows(
      this.scope,
      (column) => (isRange && ordered(column, ":", word)) || holding(column, word),
    );
    if (isIn.includes(1)) return isIn;
    if (/^[^:]*\p{L}[^:]*:[^:/]/u.test(written)) throw this.unknown(written.split(":")[0]);
    if (this.rest && this.column(written))
      throw new Misunderstood(`“${written}” is a column. Compare it by =, !=, < or >.`);
    if (/^["([!/]|^-\p{L}|(?<!\.)\*|[|~]|[")\]]$/u.test(written))
      throw new Misunderstood(
        `“${written}” has a bracket, a quotation mark or a sign that is not understood.`,
      );
    return isIn;
  }

  /** @returns {Uint8Array} */
  part() {
    // Before a plain word, "not" is more likely a word too.
    if (this.take(/^NOT (?=.)/) || this.take(new RegExp(`^not (?="|${this.name} ?${SIGN})`, "i")))
      return this.part().map((passes) => 1 - passes);
    return this.between() ?? this.comparison() ?? this.words();
  }

  /** As in logic, "and" binds closer than "or". */
  all() {
    const isIn = new Uint8Array(this.n);
    let passing = this.part();
    while (this.rest) {
      const joint = this.take(/^(?:(?:and|or)(?= |$)|&&?|\|\|?)/i)?.[0].toLowerCase() ?? "and";
      if (!this.rest) throw new Misunderstood(`Something is missing after “${joint}”.`);
      const [next, isOr] = [this.part(), joint === "or" || joint[0] === "|"];
      for (let row = 0; row < this.n; row++) isIn[row] |= isOr ? passing[row] : 0;
      passing = isOr ? next : passing.map((passes, row) => passes & next[row]);
    }
    return isIn.map((passes, row) => passes | passing[row]);
  }
}

/**
 * The rows that match, or else what wasn't understood.
 * @type {(query: string, columns: Column[], scope: Column[], n: number) => Found}
 */
export function search(query, columns, scope, n) {
  const text = query.trim().replace(/\s+/g, " ");
  const plain = text
    .replace(/[“”„«»]/g, '"')
    .replace(/[‘’]/g, "'")
    .replace(/[＜＝＞]/g, folded);
  const reader = new Reader(plain, columns, scope, n);
  const isInQuotes = /^["“].*["”]$/.test(text);
  const whole = reader.rows(isInQuotes ? [] : reader.scope, (column) => holding(column, folded(text)));
  try {
    const isIn = reader.all().map((passes, row) => passes | whole[row]);
    return { isIn, matched: [...reader.matched] };
  } catch (error) {
    if (!(error instanceof Misunderstood)) throw error;
    return whole.includes(1)
      ? { isIn: whole, matched: [...reader.matched] }
      : { problem: error.message, matched: [] };
  }
}
