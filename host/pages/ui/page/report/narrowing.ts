// Searching, filtering and sorting a report's rows. There is no engine here, so a filter is one comparison.

import type { Field, Row, Source } from "../api";

type Cell = string | number | null;

const TESTS: Record<string, (order: number) => boolean> = {
  "<=": (order) => order <= 0,
  ">=": (order) => order >= 0,
  "!=": (order) => order !== 0,
  "<>": (order) => order !== 0,
  "==": (order) => order === 0,
  "=": (order) => order === 0,
  "<": (order) => order < 0,
  ">": (order) => order > 0,
};
const COMPARISON = new RegExp(`^\\s*\\[?(.+?)\\]?\\s*(${Object.keys(TESTS).join("|")})\\s*(["']?)(.*?)\\3\\s*$`);

const NUMERIC = /^(Byte|Int|Float|Double|FixedDecimal)/;

/** Nulls come first. */
function comparer({ kind }: Field): (a: Cell, b: Cell) => number {
  const isNumeric = NUMERIC.test(kind);
  const rank = (cell: string | number) =>
    kind === "Int64" && /^-?\d+$/.test(`${cell}`) ? BigInt(cell) : isNumeric ? Number(cell) : cell;
  return (a, b) =>
    a === null || b === null ? +(b === null) - +(a === null) : +(rank(a) > rank(b)) - +(rank(a) < rank(b));
}

export function narrowed(rows: Row[], fields: Field[], { filter, search, order = [] }: Source): Row[] {
  function column(name: string) {
    const exact = fields.findIndex((field) => field.name === name);
    const at = exact >= 0 ? exact : fields.findIndex((field) => field.name.toLowerCase() === name.toLowerCase());
    if (at < 0) throw new Error(`There is no field "${name}".`);
    return { at: at + 1, compare: comparer(fields[at]) };
  }
  if (filter?.trim()) {
    const [, name, sign, quote, text] = COMPARISON.exec(filter) ?? [];
    if (!name || (quote ? text.includes(quote) : /\b(AND|OR)\b|[[\]"'<>=&|()]/i.test(text)))
      throw new Error(
        'In a report, a filter is one comparison: [amount] > 100, [region] = "North" or [amount] = null.',
      );
    const [{ at, compare }, value] = [column(name), text === "null" && !quote ? null : text];
    if (value !== null && NUMERIC.test(fields[at - 1].kind) && Number.isNaN(Number(value || NaN)))
      throw new Error(`${name} holds numbers, and "${value}" is not one.`);
    rows = rows.filter((row) => (row[at] !== null || value === null) && TESTS[sign](compare(row[at], value)));
  }
  const sought = search?.toLowerCase();
  const holds = (cell: Cell, at: number) =>
    at > 0 && fields[at - 1].kind !== "SpatialObj" && `${cell ?? ""}`.toLowerCase().includes(sought ?? "");
  if (sought) rows = rows.filter((row) => row.some(holds));
  const keys = order.map(([name, descends]) => ({ ...column(name), sign: descends ? -1 : 1 }));
  return rows.sort((a, b) => keys.reduce((found, { at, compare, sign }) => found || sign * compare(a[at], b[at]), 0));
}
