// Cells as a spreadsheet puts them on the clipboard: tabs between them, and quotes around one that holds a tab or a line break.

import type { Json } from "./api";

export function parseCells(text: string): string[][] {
  const rows: string[][] = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\r\n]*))(\t|\r\n?|\n|$)/g)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? plain);
    if (!end) break;
    if (end !== "\t") rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

/** Whether it would be spelled the same as a number, which `007` and a long id would not. */
export const isNumber = (text: string): boolean => Number.isFinite(Number(text)) && String(Number(text)) === text;

/** A column of nothing but numbers becomes numbers. */
export function typed(rows: string[][]): Json[][] {
  const width = rows.reduce((most, row) => Math.max(most, row.length), 0);
  const isNumeric = Array.from({ length: width }, (_, at) => rows.every((row) => !row[at] || isNumber(row[at])));
  return rows.map((row) => row.map((cell, at) => (cell === "" ? null : isNumeric[at] ? Number(cell) : cell)));
}
