// What the page can ask. The designer's `api.rs` has the other side, and so has `report/answering.ts`.

export type Json = null | boolean | number | string | Json[] | Entries;
export type Entries = { [key: string]: Json | undefined };
export type Point = [number, number];

export type Anchor = { name: string; optional: boolean; many: boolean };
export type End = { id: string; anchor: string };
export type Wire = { from: End; to: End; name?: string; is_wireless?: boolean };
export type Field = { name: string; kind: string; type: string; description: string };
export type Question = { name: string; label: string; kind: string; choices: { name: string; value: string }[] };

/** An item as it is sent. */
export type Draft = {
  id: string;
  former_id?: string;
  kind: "tool" | "container" | "comment";
  tool?: string;
  settings?: Entries | null;
  text?: string;
  at: Point;
  size?: Point | null;
  inside?: string | null;
  is_folded?: boolean;
  is_disabled?: boolean;
};
export type Item = Required<Omit<Draft, "former_id">> & {
  look: {
    inputs: Anchor[];
    outputs: Anchor[];
    unread: string | null;
    name: string;
    caption: string;
    file: string | null;
    questions: Question[];
    style: Record<string, string>;
  };
};
export type Edit = {
  put?: Draft[];
  remove?: string[];
  wires?: Wire[];
  parameters?: Entries;
  properties?: Entries;
  arrange?: boolean;
  group?: string;
};
export type View = {
  version: number;
  format: "yaml" | "alteryx";
  items: Item[];
  wires: Wire[];
  parameters: Entries;
  properties: Entries;
  gaps: [string, string][];
  can_undo: boolean;
  can_redo: boolean;
  is_changed: boolean;
  has_conflict: boolean;
  is_recovered: boolean;
  draft_failure: string | null;
};

export type Grant = { to: "read" | "write" | "reach"; what: string };
export type Message = {
  severity: "info" | "conversion" | "warning" | "error";
  node: string | null;
  tool: string | null;
  row: number | null;
  text: string;
  grant: Grant | null;
};
export type Status = {
  version: number;
  activity: "run" | "preview" | null;
  results: number;
  share: number | null;
  counts: Record<string, Record<string, number | null> | undefined>;
  messages: Message[];
  has_more_messages: boolean;
  waiting: string[];
  written: string[] | null;
  seconds: number;
};

export type Schema = {
  $ref?: string;
  $defs?: Record<string, Schema>;
  type?: string | string[];
  description?: string;
  format?: string;
  contentMediaType?: string;
  default?: Json;
  examples?: Json[];
  const?: Json;
  enum?: Json[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  items?: Schema;
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
};
export type Tool = {
  name: string;
  aliases: string[];
  schema: Schema;
  inputs: Anchor[];
  outputs: Anchor[];
  suits_alteryx: boolean;
};
export type Catalogue = {
  tools: Tool[];
  functions: { name: string; parameters: string[]; returns: string }[];
  connections: string[];
  properties: Record<string, Schema>;
};

export type Entry = { name: string; is_folder: boolean; is_workflow: boolean };
export type Source = End & { filter?: string; search?: string; order?: [string, boolean][] };
export type Row = [number, ...(string | null)[]];
export type Page = { total: number; is_whole: boolean; rows: Row[]; note?: string };
export type Profile = {
  rows: number;
  nulls: number;
  /** In a report, whose profiles are of the rows that it kept: the nulls among all the rows, if they were counted. */
  all_nulls?: number | null;
  all_rows?: number | null;
  empty: number;
  distinct: number | null;
  has_more_distinct: boolean;
  range: [string, string] | null;
  commonest: [string, number][] | null;
  bins: number[];
};

const token = new URLSearchParams(location.search).get("token") ?? "";

export async function post<T>(route: string, query: Record<string, string>, body: BodyInit): Promise<T> {
  const response = await fetch(`${route}?${new URLSearchParams({ token, ...query })}`, { method: "POST", body });
  if (response.redirected) throw new Error("You have been signed out. Reload the page: your edits are kept.");
  if (!response.headers.get("content-type")?.includes("json")) throw new Error(await response.text());
  const reply = await response.json();
  if ("error" in reply) throw new Error(reply.error);
  return reply.answer;
}

/** A report answers for itself. */
export const backend = {
  answer: (path: string, action: unknown, version?: number): Promise<unknown> =>
    post("api", {}, JSON.stringify({ path, version, action })),
};

export const ask = <T>(path: string, action: unknown, version?: number): Promise<T> =>
  backend.answer(path, action, version) as Promise<T>;

export const askRows = (path: string, source: Source, rows: Point, columns: Point): Promise<Page | null> => {
  const range = ([start, end]: Point) => ({ start, end });
  return ask(path, { rows: { source, rows: range(rows), columns: range(columns) } });
};

/** Puts a file beside a workflow, and gives its name there. */
export const upload = (path: string, file: File): Promise<string> => post("upload", { path, name: file.name }, file);

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
