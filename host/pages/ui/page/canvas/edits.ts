// The user's steps on the canvas, each as one edit.

import type { Draft, End, Entries, Item, Point, View, Wire } from "../api";
import { change, edit, now, reveal, select } from "../store";
import { after, bounds, centreOf, containerAt, freePlace, shifted, withMembers } from "./geometry";

export const wireId = ({ from, to, name }: Wire): string =>
  JSON.stringify([from.id, from.anchor, to.id, to.anchor, name]);

const isSame = (one: End, other: End) => one.id === other.id && one.anchor === other.anchor;

/** Gives new ids: numbers in Alteryx's files, and otherwise names like the one that is asked for. */
export function namer(view: View): (wanted: string) => string {
  const taken = new Set(view.items.map((item) => item.id));
  let last = view.items.reduce((most, item) => Math.max(most, Number(item.id) || 0), 0);
  return (wanted) => {
    if (view.format === "alteryx") return String(++last);
    const stem = wanted.replace(/_\d+$/, "").replace(/[^\p{L}\p{N}]+/gu, "_");
    let id = stem;
    for (let number = 2; taken.has(id); number++) id = `${stem}_${number}`;
    taken.add(id);
    return id;
  };
}

/** Whether a wire between the two would make no loop. */
export function canConnect(wires: Wire[], from: string, to: string): boolean {
  const [reached, leaving] = [new Set([to]), Map.groupBy(wires, (wire) => wire.from.id)];
  for (const id of reached) leaving.get(id)?.forEach((wire) => reached.add(wire.to.id));
  return !reached.has(from);
}

/** An input that takes one wire gives up the one that it had. */
export const connect = (from: End, to: End): Promise<boolean> =>
  edit(({ items, wires }) => {
    const input = items.find((item) => item.id === to.id)?.look.inputs.find((own) => own.name === to.anchor);
    const others = wires.filter((wire) => !isSame(wire.to, to) || (input?.many && !isSame(wire.from, from)));
    return { wires: [...others, { from, to }] };
  });

export const disconnect = (ids: string[]): Promise<boolean> =>
  edit(({ wires }) => ({ wires: wires.filter((wire) => !ids.includes(wireId(wire))) }));

/** The wires, with a tool put into the middle of one. */
function spliced(
  wires: Wire[],
  cut: string,
  id: string,
  { inputs, outputs }: Pick<Item["look"], "inputs" | "outputs">,
) {
  if (!inputs.length || !outputs.length) return wires;
  const halves = (wire: Wire) => [
    { from: wire.from, to: { id, anchor: inputs[0].name } },
    { ...wire, from: { id, anchor: outputs[0].name } },
  ];
  return wires.flatMap((wire) => (wireId(wire) === cut ? halves(wire) : wire));
}

type Addition = { at?: Point; onto?: string; settings?: Entries; name?: string };

/** With no place given, it follows the selected tool, and is fed by it. */
export async function addTool(name: string, { at, onto, settings = {}, name: wanted }: Addition = {}): Promise<void> {
  const tool = now().catalogue.tools.find((own) => own.name === name);
  let id = "";
  const isAdded = await edit((view) => {
    const { selected, shown } = now();
    const feeds = (item: Item) => !at && selected.includes(item.id) && item.look.outputs.length && tool?.inputs.length;
    const sources = view.items.filter(feeds).sort((a, b) => a.at[1] - b.at[1]);
    id = namer(view)(wanted ?? name);
    const wire = (source: Item, position: number): Wire[] => {
      const input = tool?.inputs[0].many ? tool.inputs[0] : tool?.inputs[position];
      const anchor = shown?.id === source.id ? shown.anchor : source.look.outputs[0].name;
      return input ? [{ from: { id: source.id, anchor }, to: { id, anchor: input.name } }] : [];
    };
    const last = sources.reduce((far, own) => (own.at[0] > far.at[0] ? own : far), sources[0]);
    const start: Point = view.items.length ? bounds(view.items)[0] : [60, 60];
    const draft: Draft = {
      id,
      kind: "tool",
      tool: name,
      settings,
      at: at ?? freePlace(view.items, last ? after(last) : start),
    };
    const wires = onto && tool ? spliced(view.wires, onto, id, tool) : [...view.wires, ...sources.flatMap(wire)];
    return { put: [{ ...draft, inside: containerAt(view.items, centreOf(draft)) }], wires };
  });
  if (isAdded) reveal(id);
}

/** What is in a container moves with it. A tool with no wires that is dropped `onto` one goes into it. */
export function move(places: Map<string, Point>, onto?: string): void {
  const { items = [], wires = [] } = now().view ?? {};
  const still = items.filter((item) => !places.has(item.id));
  const moved = items.flatMap((item): [string, Partial<Item>][] => {
    const at = places.get(item.id);
    if (!at || String(at) === String(item.at)) return [];
    const inside = places.has(item.inside ?? "") ? item.inside : containerAt(still, centreOf({ ...item, at }));
    return [[item.id, { at, inside }]];
  });
  const only = moved.length === 1 ? items.find((item) => item.id === moved[0][0]) : undefined;
  if (only && onto && !wires.some(({ from, to }) => from.id === only.id || to.id === only.id)) {
    edit((view) => ({ put: [{ ...only, ...moved[0][1] }], wires: spliced(view.wires, onto, only.id, only.look) }));
  } else if (moved.length) {
    change(moved);
  }
}

/** Where one tool goes from the middle of a line, the line closes. */
export const remove = (ids: string[], wireIds: string[] = []): Promise<boolean> =>
  edit(({ items, wires }) => {
    const gone = withMembers(items, ids).map((item) => item.id);
    const into = wires.filter((wire) => gone.includes(wire.to.id));
    const closed = (wire: Wire) => (wire.from.id === gone[0] ? { ...wire, from: into[0].from } : wire);
    const kept = wires.filter((wire) => !wireIds.includes(wireId(wire)));
    const all = gone.length === 1 && into.length === 1 ? kept.map(closed) : kept;
    return { remove: gone, wires: [...new Map(all.map((wire) => [wireId(wire), wire])).values()] };
  });

export const focusText = (): unknown =>
  requestAnimationFrame(() => document.querySelector<HTMLElement>("#settings textarea")?.focus());

/** A container goes around what is selected, and a comment above it. */
export async function addBox(kind: "container" | "comment"): Promise<void> {
  let id = "";
  const isAdded = await edit((view) => {
    const chosen = withMembers(view.items, now().selected);
    const tops = chosen.filter((item) => !chosen.some((own) => own.id === item.inside));
    const [[left], [, bottom]] = view.items.length ? bounds(view.items) : [[60], [0, 0]];
    const box: Draft = { id: (id = namer(view)(kind)), kind, at: [left, bottom + 72], size: [240, 132], text: "" };
    if (!tops.length) return { put: [box] };
    const [[start, end], inside] = [bounds(tops), tops[0].inside];
    if (kind === "comment") return { put: [{ ...box, inside, at: shifted(start, [0, -96]), size: [200, 72] }] };
    const size: Point = [end[0] - start[0] + 96, end[1] - start[1] + 108];
    return {
      put: [{ ...box, inside, at: shifted(start, [-48, -48]), size }, ...tops.map((item) => ({ ...item, inside: id }))],
    };
  });
  if (isAdded) reveal(id);
  if (isAdded && kind === "comment") focusText();
}

export async function rename(former: string, id: string): Promise<void> {
  const renamed = ({ items }: View) =>
    items.filter((own) => own.id === former).map((own) => ({ ...own, id, former_id: former }));
  const wasSelected = now().selected.includes(former);
  const isRenamed = await edit((view) => ({ put: renamed(view) }));
  if (isRenamed && wasSelected && !now().selected.length) select([id]);
}
