// A report's answers to what the canvas and the grid ask, from the data in its own page.

import type { Edit, End, Field, Item, Page, Profile, Row, Source, Status, View } from "../api";
import { counted, plural } from "../words";
import { narrowed } from "./narrowing";
import { unpack } from "./packing";

type Range = { start: number; end: number };
type Anchor = End & {
  address: string;
  rows: number | null;
  kept: number | null;
  /** Later rows that messages name. */
  named: Row[];
  width: number;
  fields: Field[];
  profiles: Profile[];
};
type Action = {
  edit?: Edit;
  wait?: number;
  fields?: End;
  locate?: End & { row: number };
  rows?: { source: Source; rows: Range; columns: Range };
  profile?: { source: Source; column: number };
};
type Columns = (string | null)[][];

const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];
const data = <T>(kind: string): T[] => all(`[data-kind="${kind}"]`).map((own) => JSON.parse(own.textContent));

export const [run] = data<Pick<View, "format" | "items" | "wires"> & Pick<Status, "counts" | "messages">>("run");
const anchors = data<Anchor>("anchor");
const anchorAt = ({ id, anchor }: End) => anchors.find((own) => own.id === id && own.anchor === anchor);

const unpacked = new Map<HTMLElement, Promise<Columns>>();

async function rowsIn({ address, kept, named }: Anchor, { start, end }: Range): Promise<Row[]> {
  const rows: Row[] = [];
  for (const piece of all(`[data-rows="${address}"]`)) {
    const first = Number(piece.dataset.first);
    const [from, to] = [Math.max(start - first, 0), Math.min(end - first, Number(piece.dataset.count))];
    if (from >= to) continue;
    const promised = unpacked.get(piece) ?? unpack(piece).then<Columns>(JSON.parse);
    if (unpacked.size > 16) unpacked.clear();
    const columns = await (unpacked.set(piece, promised), promised);
    for (let row = from; row < to; row++) rows.push([first + row + 1, ...columns.map((column) => column[row])]);
  }
  return rows.concat(named.filter((_, at) => (kept ?? 0) + at >= start && (kept ?? 0) + at < end));
}

let latest: { key: string; rows: Promise<Row[]> } | undefined;

async function page(anchor: Anchor, { source, rows: wanted, columns }: NonNullable<Action["rows"]>): Promise<Page> {
  const { rows: count, kept, named, fields, width } = anchor;
  const [key, isNarrowed] = [JSON.stringify(source), source.filter || source.search || source.order?.length];
  if (isNarrowed && latest?.key !== key)
    latest = { key, rows: rowsIn(anchor, { start: 0, end: Infinity }).then((own) => narrowed(own, fields, source)) };
  const passing = isNarrowed ? await latest?.rows : undefined;
  const rows = passing?.slice(wanted.start, wanted.end) ?? (await rowsIn(anchor, wanted));
  const total = passing?.length ?? (kept ?? 0) + named.length;
  const notes = [
    kept === null ? "no rows were kept" : plural(total, "row"),
    kept !== null && kept < (count ?? 0) && `of the first ${counted(kept)} of ${counted(count ?? 0)}`,
    named.length > 0 && "and those that messages name",
    width > fields.length && `(${counted(width - fields.length)} fields are left out)`,
  ];
  const cut = ([number, ...cells]: Row): Row => [number, ...cells.slice(columns.start, columns.end)];
  return { total, is_whole: true, rows: rows.map(cut), note: notes.filter(Boolean).join(" ") };
}

export async function answer(_: string, given: unknown): Promise<unknown> {
  const { edit, wait, fields, locate, rows, profile } = given as Action;
  const end = fields ?? locate ?? rows?.source ?? profile?.source;
  const anchor = end && anchorAt(end);
  if (end && !anchor) return null;
  if (anchor && rows) return page(anchor, rows);
  if (anchor && profile)
    return anchor.profiles.length ? { ...anchor.profiles[profile.column], all_rows: anchor.rows } : null;
  if (anchor && locate) {
    const [kept, named] = [anchor.kept ?? 0, anchor.named.findIndex(([number]) => number === locate.row)];
    return locate.row <= kept ? locate.row - 1 : named < 0 ? null : kept + named;
  }
  if (anchor) return anchor.fields;
  // Nothing more will happen.
  if (wait) return new Promise(() => {});
  if (wait === 0) return { status: { ...run, version: 1, results: 1 }, version: 0 };
  // Containers can be folded.
  run.items = run.items.map((item) => (edit?.put?.find(({ id }) => id === item.id) as Item) ?? item);
  return { ...run, version: 0 };
}
