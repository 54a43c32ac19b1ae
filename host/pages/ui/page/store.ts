// The open workflow. The engine holds the truth; this is its latest word, with the changes that are on their way.

import { create } from "zustand";

import { ask, reasonOf } from "./api";
import type { Catalogue, Edit, End, Item, Status, View } from "./api";

type State = {
  folder: string;
  catalogue: Catalogue;
  path: string;
  /** The workflows from which this macro was entered. */
  trail: string[];
  view?: View;
  status?: Status;
  selected: string[];
  /** The output whose rows are shown, if the user has chosen one. */
  shown?: End;
  /** An item that the canvas should bring into sight. */
  sought?: { id: string };
  dialog?: "files" | "find" | "keys" | "gaps" | "publish" | "stored" | "timeline";
  /** It shows a run that has ended, so nothing can be edited. */
  isReport?: boolean;
  /** The files are on a server, which is where they are published. */
  isServed?: boolean;
  /** The server to publish to, if the environment names one. */
  server?: string;
  failure?: string;
  isLost: boolean;
};

export const useDesigner = create<State>(() => ({
  folder: "",
  catalogue: { tools: [], functions: [], connections: [], properties: {} },
  path: "",
  trail: [],
  selected: [],
  isLost: false,
}));
export const { getState: now, setState: set } = useDesigner;

type Brief = Omit<View, "items"> & { items: (Item | string)[] };
type Whole = Pick<View, "parameters" | "properties">;

/** The last view that the engine gave. */
let confirmed: View | undefined;
/** Changes that are shown already. Each stays until the engine has answered for it. */
const unconfirmed = { items: new Map<string, Partial<Item>>(), whole: {} as Partial<Whole> };
let queue: Promise<unknown> = Promise.resolve();
let waiting = 0;

function show(): void {
  if (!confirmed) return;
  const changed = (item: Item) =>
    unconfirmed.items.has(item.id) ? { ...item, ...unconfirmed.items.get(item.id) } : item;
  const items = confirmed.items.map(changed);
  const ids = new Set(items.map((item) => item.id));
  const { selected } = now();
  const kept = selected.filter((id) => ids.has(id));
  set({
    view: { ...confirmed, ...unconfirmed.whole, items },
    selected: kept.length < selected.length ? kept : selected,
  });
}

function confirm(brief: Brief): void {
  const known = new Map(confirmed?.items.map((item) => [item.id, item]));
  const items = brief.items.flatMap((item) => (typeof item === "string" ? (known.get(item) ?? []) : item));
  const isSame = JSON.stringify(brief.wires) === JSON.stringify(confirmed?.wires);
  confirmed = { ...brief, items, wires: confirmed && isSame ? confirmed.wires : brief.wires };
}

/** Steps are taken in order, each on what the one before left. It gives whether this one was taken. */
function inTurn(step: () => Promise<void>): Promise<boolean> {
  waiting += 1;
  const failed = (error: unknown) => (set({ failure: reasonOf(error) }), false);
  const taken = queue.then(step).then(() => true, failed);
  return (queue = taken.finally(() => ((waiting -= 1), show())));
}

const send = async (action: unknown) => confirm(await ask<Brief>(now().path, action, confirmed?.version));

export const act = (action: unknown): Promise<boolean> => inTurn(() => send(action));

export const edit = (make: (view: View) => Edit | undefined): Promise<boolean> =>
  inTurn(async () => {
    const made = confirmed && make(confirmed);
    if (made) await send({ edit: made });
  });

/** Shows changes at once. Those made while the engine is busy go to it as one. */
export function change(items: [string, Partial<Item>][], whole: Partial<Whole> = {}, group?: string): void {
  for (const [id, own] of items) unconfirmed.items.set(id, { ...unconfirmed.items.get(id), ...own });
  unconfirmed.whole = { ...unconfirmed.whole, ...whole };
  show();
  inTurn(async () => {
    const [sent, sentWhole] = [new Map(unconfirmed.items), unconfirmed.whole];
    const put = confirmed?.items.filter((item) => sent.has(item.id)).map((item) => ({ ...item, ...sent.get(item.id) }));
    try {
      if (put?.length || Object.keys(sentWhole).length) await send({ edit: { put, ...sentWhole, group } });
    } finally {
      for (const [id, own] of sent) if (unconfirmed.items.get(id) === own) unconfirmed.items.delete(id);
      if (unconfirmed.whole === sentWhole) unconfirmed.whole = {};
    }
  });
}

export function open(path: string, trail: string[] = [], action: "open" | "create" = "open"): Promise<boolean> {
  return inTurn(async () => {
    const brief = await ask<Brief>(path, action);
    confirmed = undefined;
    confirm(brief);
    const cleared = { view: confirmed, status: undefined, shown: undefined, dialog: undefined, failure: undefined };
    set({ path, trail, selected: [], ...cleared });
    if (path) history.replaceState(null, "", `#${encodeURIComponent(path)}`);
    follow(path);
  });
}

let follower = 0;

async function follow(path: string): Promise<void> {
  const own = ++follower;
  for (let seen = -1; own === follower;) {
    try {
      const { status, version } = await ask<{ status: Status; version: number }>(path, { wait: Math.max(seen, 0) });
      if (own !== follower) return;
      if (status.version !== seen || status.activity || now().isLost) set({ status, isLost: false });
      seen = status.version;
      if (!waiting && confirmed && version > confirmed.version) await act("view");
    } catch {
      set({ isLost: true });
      await new Promise((wake) => setTimeout(wake, 2000));
    }
  }
}

export async function start(): Promise<void> {
  try {
    type Start = Pick<State, "folder" | "catalogue" | "server"> & { first?: string; is_served: boolean };
    const { first, is_served, ...known } = await ask<Start>("", "start");
    set({ ...known, isServed: is_served });
    const path = decodeURIComponent(location.hash.slice(1)) || first;
    if (!path || !(await open(path))) set({ dialog: "files" });
  } catch (error) {
    set({ failure: reasonOf(error) });
  }
}

export const closeDialog = (): void => set({ dialog: undefined });

export const select = (selected: string[]): void => set({ selected, shown: undefined });

export function reveal(id: string): void {
  select([id]);
  set({ sought: { id } });
}

export const useOnlySelected = (): Item | undefined =>
  useDesigner(({ view, selected }) =>
    selected.length === 1 ? view?.items.find((own) => own.id === selected[0]) : undefined,
  );

/** Inside a macro, a message's node starts with the macro's id. */
export const isAbout = (node: string | null, id: string): boolean => node === id || !!node?.startsWith(`${id}/`);
