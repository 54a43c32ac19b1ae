// Any number of rows, of which only those in sight are fetched and drawn.

import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useLayoutEffect, useRef, useState } from "react";
import type { KeyboardEvent, ReactElement } from "react";

import { useAnswer, useStamp } from "../answers";
import { askRows } from "../api";
import type { Field, Page, Point, Source } from "../api";
import { counted, rounded, visible } from "../words";
import { describe, shapeOf } from "./shapes";

const [ROW, HEADER, NUMBERS] = [24, 42, 90];
/** A browser cannot scroll much further, so beyond this the scroll bar only gives the share. */
const TALLEST = 4_000_000;
const NUMERIC = /^(Byte|Int|Float|Double|FixedDecimal)/;

/** The whole blocks around a range, so that a little scrolling asks for nothing. */
const blocks = (start: number, end: number, size: number): Point => [
  Math.max(Math.floor(start / size) - 1, 0) * size,
  (Math.ceil(end / size) + 1) * size,
];

type Props = {
  source: Source;
  fields: Field[];
  /** By row number: the messages of its failed conversions. */
  failures: Map<number | null, { text: string }[]>;
  /** A row to bring into sight, from 0. */
  sought?: { row: number };
  onSort: (field: string, keepsOthers: boolean) => void;
  onPage: (page?: Pick<Page, "total" | "note"> | null) => void;
};

export function Grid({ source, fields, failures, sought, onSort, onPage }: Props): ReactElement {
  const [frame, expected] = [useRef<HTMLDivElement>(null), useRef(0)];
  const [[row, column], setCursor] = useState<Point>([-1, 0]);
  const [wanted, setFirst] = useState(0);
  const widthOf = ({ name, kind }: Field) =>
    Math.min(Math.max(name.length * 8 + 36, /String|Spatial|DateTime/.test(kind) ? 160 : 104), 320);
  const across = useVirtualizer({
    horizontal: true,
    count: fields.length,
    paddingStart: NUMBERS,
    scrollPaddingStart: NUMBERS,
    getScrollElement: () => frame.current,
    estimateSize: (at) => widthOf(fields[at]),
  });
  useEffect(() => across.measure(), [fields]);
  const [columns, height] = [
    across.getVirtualItems(),
    Math.min(across.scrollRect?.height ?? 0, frame.current?.clientHeight ?? 0),
  ];
  const fitting = Math.max(Math.floor((height - HEADER) / ROW), 1);

  const known = useRef(0);
  const first = Math.max(Math.min(wanted, known.current - fitting), 0);
  const [rows, span] = [
    blocks(first, first + fitting, 50),
    blocks(columns[0]?.index ?? 0, (columns.at(-1)?.index ?? 0) + 1, 10),
  ];
  const ask = async (path: string) => ({ page: await askRows(path, source, rows, span), top: rows[0], left: span[0] });
  const { value, failure } = useAnswer([source, rows, span], useStamp([source], true), ask);
  const total = (known.current = value?.page?.total ?? known.current);
  const last = Math.max(total - fitting, 0);
  const travel = Math.min(last * ROW, TALLEST);
  useEffect(() => onPage(value?.page), [value?.page?.total, value?.page?.note]);
  useEffect(() => setFirst((own) => Math.min(own, last)), [last]);

  function scrollTo(top: number) {
    const own = Math.min(Math.max(top, 0), last);
    setFirst(own);
    if (frame.current) frame.current.scrollTop = last && (own / last) * travel;
    expected.current = frame.current?.scrollTop ?? 0;
  }
  function point(to: number, over = column) {
    const [down, right] = [Math.min(Math.max(to, 0), total - 1), Math.min(Math.max(over, 0), fields.length - 1)];
    setCursor([down, right]);
    across.scrollToIndex(right);
    scrollTo(Math.min(Math.max(first, down - fitting + 1), down));
  }
  useEffect(() => void (sought && total && point(sought.row)), [sought, total > 0]);
  useLayoutEffect(() => {
    const own = frame.current;
    function turn(event: WheelEvent) {
      if (travel < TALLEST || Math.abs(event.deltaX) > Math.abs(event.deltaY) || event.shiftKey) return;
      event.preventDefault();
      scrollTo(first + Math.sign(event.deltaY) * Math.ceil(Math.abs(event.deltaY) / ROW));
    }
    own?.addEventListener("wheel", turn, { passive: false });
    return () => own?.removeEventListener("wheel", turn);
  });

  const cellsOf = (at: number) => value?.page?.rows[at - value.top];
  const cellAt = (at: number, position: number) =>
    value && position >= value.left ? cellsOf(at)?.[position - value.left + 1] : undefined;
  function onKeyDown(event: KeyboardEvent) {
    const steps: Record<string, Point> = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-fitting, 0],
      PageDown: [fitting, 0],
      Home: [-total, 0],
      End: [total, 0],
    };
    if (event.key === "c" && (event.ctrlKey || event.metaKey))
      navigator.clipboard.writeText(String(cellAt(row, column) ?? ""));
    else if (event.key in steps) point(row + steps[event.key][0], column + steps[event.key][1]);
    else return;
    event.preventDefault();
  }
  const placed = ({ start, size }: { start: number; size: number }) => ({ left: start, width: size });
  const inSight = Array.from(
    { length: Math.max(Math.min(fitting + 1, total - first), 0) },
    (_, offset) => first + offset,
  );
  return (
    <div className="sheet">
      {failure && <p className="notice bad">{failure}</p>}
      <div
        className={value?.page ? "grid" : "grid stale"}
        role="grid"
        aria-label="Rows"
        aria-rowcount={total + 1}
        tabIndex={0}
        ref={frame}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget: { scrollTop } }) => {
          if (scrollTop !== expected.current) setFirst(travel && Math.round((scrollTop / travel) * last));
          expected.current = scrollTop;
        }}
      >
        <div style={{ height: height + travel, width: across.getTotalSize() }}>
          <div className="window" style={{ height }}>
            <div role="row" style={{ height: HEADER }}>
              <div role="columnheader" className="ordinal">
                #
              </div>
              {columns.map((own) => {
                const { name, type } = fields[own.index];
                const descends = source.order?.find(([field]) => field === name)?.[1];
                return (
                  <div
                    key={own.index}
                    role="columnheader"
                    style={placed(own)}
                    aria-sort={descends === undefined ? undefined : descends ? "descending" : "ascending"}
                  >
                    <button title={name} onClick={(event) => onSort(name, event.shiftKey)}>
                      <b>{name}</b>
                      <small>{type}</small>
                    </button>
                  </div>
                );
              })}
            </div>
            {inSight.map((at) => (
              <div
                key={at - first}
                role="row"
                aria-rowindex={at + 2}
                aria-selected={at === row}
                style={{ height: ROW }}
              >
                <div role="rowheader" className="ordinal">
                  {cellsOf(at) ? counted(cellsOf(at)?.[0] ?? 0) : "…"}
                </div>
                {columns.map((own) => {
                  const [cell, { name, kind }] = [cellAt(at, own.index), fields[own.index]];
                  const failure = failures.get(cellsOf(at)?.[0] ?? 0)?.find(({ text }) => text.startsWith(`${name}:`));
                  const text =
                    cell === null
                      ? failure
                        ? "failed"
                        : "null"
                      : kind === "SpatialObj" && cell !== undefined
                        ? describe(shapeOf(String(cell)))
                        : String(cell ?? "");
                  const look = [
                    cell === null && "null",
                    failure && "failed",
                    NUMERIC.test(kind) && "number",
                    at === row && own.index === column && "cursor",
                  ];
                  return (
                    <div
                      key={own.index}
                      role="gridcell"
                      className={look.filter(Boolean).join(" ")}
                      style={placed(own)}
                      title={failure?.text ?? text}
                      onClick={() => setCursor([at, own.index])}
                    >
                      {visible(rounded(text, kind))}
                    </div>
                  );
                })}
              </div>
            ))}
          </div>
        </div>
      </div>
    </div>
  );
}
