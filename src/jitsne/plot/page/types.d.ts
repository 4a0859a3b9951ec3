// What `_page_data.py` and `_page_columns.py` write, and what the page makes of it.

export type Pair = [number, number];
export type Rows = Uint32Array | number[];
export type Scale = "bar" | "log" | "categories";
/** Each name that the user gave, with the positions of its rows in the table. */
export type Annotations = [string, number[]][];

/** A category. Its cells have the texts from the first of `texts` to before the second. */
export interface Category {
  name: string;
  color: string;
  texts: Pair;
}

/** The first `known` texts are in the order of their values. The others spell gaps. */
export interface Column {
  name: string;
  kind: "labels" | "values" | "times" | "text" | "vectors";
  texts: string[];
  known: number;
  /** Each row's place among the texts. */
  codes: Uint8Array | Uint32Array;
  /** The value of each known text. Times are in seconds. */
  numbers?: ArrayLike<number>;
  groups?: Category[];
  /** Its own colours for a bar. */
  colors?: string[];
  /** What the numbers are, if not those that the file stores. */
  scale?: string;
  cofactor?: number;
  /** Lists show the columns of the lowest rank first. */
  rank?: number;
  note?: string;
  isLowOnTop?: boolean;
}

export interface PackedColumn extends Omit<Column, "codes" | "numbers"> {
  codes: string;
  /** True if the texts spell them. */
  numbers?: string | true;
}

export interface Level extends Column {
  names: string[];
  distinct: boolean[] | null;
}

export interface PackedMap {
  name: string;
  axes: string[];
  dimensions: number;
  neighbors: { count: number; words: string } | null;
}

export interface Data {
  count: number;
  maps: PackedMap[];
  rows: string | null;
  columns: PackedColumn[];
  color: number;
  levels: { codes: string; names: string[]; distinct: boolean[] | null }[];
  verdict: string;
  /** How far the lists of neighbours can be trusted. */
  neighbors: string;
  images: { sheets: string[]; across: number; side: number; lacking: number[] } | null;
  palette: Palette;
  notes: string[];
  leftOut: string[];
  /** Checksums of the whole page, and of its first map. */
  edition: number;
  layout: number;
}

export interface Palette {
  categories: string[];
  shades: string[];
}

/** A category, a step of a bar, or the rows that have neither. */
export interface Group {
  name?: string;
  color: string;
  size: number;
  isMade?: boolean;
  isGap?: boolean;
}

export interface Coloring {
  groups: Group[];
  ofRow: Uint32Array;
  bar?: { colors: string[]; ticks: string[]; caption: string };
}

/** Which map is seen, which of its axes run across, up and into the screen, and their turn. */
export interface Angle {
  map: number;
  axes: number[];
  turn: Pair;
}

/** Under a key such as "3 categories", the numbers of some groups of that column and scale. */
export type Sets = Record<string, number[]>;

export interface State extends Angle {
  color: number;
  scales: Record<number, Scale>;
  naming: string;
  centre: Pair;
  zoom: number;
  query: string;
  scope: number;
  chosen: Sets;
  hidden: Sets;
  lassos: (Angle & { corners: Pair[] })[];
  /** Positions that Python has picked. */
  given: number[] | null;
  pinned: number;
}
