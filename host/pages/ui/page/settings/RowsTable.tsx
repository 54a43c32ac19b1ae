// Rows that are written in the workflow, under the names of the `fields` beside them.

import { useState } from "react";
import type { ClipboardEvent, ReactElement } from "react";

import type { Entries, Json } from "../api";
import { isNumber, parseCells, typed } from "../cells";
import { counted } from "../words";
import { isEntries, withEntry } from "./forms";

const PAGE = 50;

type Props = { name: string; entries: Entries; onChange: (next: Entries) => void };

export function RowsTable({ name, entries, onChange }: Props): ReactElement {
  const [first, setFirst] = useState(0);
  const listOf = (value?: Json) => (Array.isArray(value) ? value : []);
  const rows = listOf(entries[name]).map(listOf);
  const headings = listOf(entries.fields).map((own) => String(isEntries(own) ? own.name : own));
  const width = rows.reduce((most, row) => Math.max(most, row.length), headings.length);
  const columns = Array.from({ length: width }, (_, at) => headings[at] ?? `${at + 1}`);
  const put = (next: Json[][]) => onChange(withEntry(entries, name, next));
  function fill(top: number, left: number, block: Json[][]) {
    const filled = (at: number) => {
      const [old = [], own] = [rows[at], block[at - top]];
      const cell = (_: unknown, column: number) => (column - left in own ? own[column - left] : (old[column] ?? null));
      return own ? Array.from({ length: Math.max(old.length, left + own.length) }, cell) : old;
    };
    put(Array.from({ length: Math.max(rows.length, top + block.length) }, (_, at) => filled(at)));
  }
  function paste(event: ClipboardEvent, top: number, left: number) {
    const text = event.clipboardData.getData("text");
    if (!/[\t\n]/.test(text)) return;
    event.preventDefault();
    fill(top, left, typed(parseCells(text)));
  }
  // The last row is empty, and typing in it adds one.
  const shown = [...rows, []].slice(first, first + PAGE);
  return (
    <div className="rows wide" data-setting={name}>
      <table>
        <thead>
          <tr>
            <th>#</th>
            {columns.map((heading, at) => (
              <th key={at}>{heading || at + 1}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, offset) => {
            const at = first + offset;
            return (
              <tr key={at}>
                <td className="buttons">
                  <button
                    aria-label={`Remove row ${at + 1}`}
                    disabled={at === rows.length}
                    onClick={() => put(rows.toSpliced(at, 1))}
                  >
                    ×
                  </button>
                </td>
                {columns.map((heading, column) => (
                  <td key={column}>
                    <input
                      aria-label={`${heading} in row ${at + 1}`}
                      value={String(row[column] ?? "")}
                      onPaste={(event) => paste(event, at, column)}
                      onChange={({ target: { value } }) =>
                        fill(at, column, [[isNumber(value) ? Number(value) : value || null]])
                      }
                    />
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
      {(rows.length >= PAGE || first > 0) && (
        <div className="row">
          <button disabled={!first} onClick={() => setFirst(first - PAGE)}>
            Earlier
          </button>
          From row {counted(first + 1)} of {counted(rows.length)}
          <button disabled={first + PAGE > rows.length} onClick={() => setFirst(first + PAGE)}>
            Later
          </button>
        </div>
      )}
    </div>
  );
}
