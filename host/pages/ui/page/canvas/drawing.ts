// A view as React Flow's nodes and edges.

import type { Edge } from "@xyflow/react";

import type { End, Item, Point, Wire } from "../api";
import { wireId } from "./edits";
import { nesting, sizeOf } from "./geometry";
import { labelOf } from "./nodes";
import type { ItemNode } from "./nodes";

/** A node that has not changed stays the same object, and so is not drawn again. */
const drawn = new WeakMap<Item, { key: string; node: ItemNode }>();

export type Gesture = { places: Map<string, Point>; sizes: Map<string, Point> };

export function nodesOf(items: Item[], selection: string[], { places, sizes }: Gesture): ItemNode[] {
  const [outer, chosen] = [nesting(items), new Set(selection)];
  const members = Map.groupBy(items, (item) => item.inside);
  /** Alteryx saves a folded container with the size of its caption. */
  function fitted(item: Item): Point {
    const inner = item.is_folded ? [] : (members.get(item.id) ?? []);
    const reach = (axis: number) =>
      inner.reduce((far, own) => Math.max(far, own.at[axis] + fitted(own)[axis] - item.at[axis]), 0);
    return sizeOf(item).map((own, axis) => (own < reach(axis) ? reach(axis) + 36 : own)) as Point;
  }
  return items.flatMap((item) => {
    const { id, kind } = item;
    const around = outer(id);
    if (around.some((own) => own.is_folded)) return [];
    const [[x, y], [width, height]] = [places.get(id) ?? item.at, sizes.get(id) ?? fitted(item)];
    const [selected, isOff] = [chosen.has(id), [item, ...around].some((own) => own.is_disabled)];
    // A count is to the right of its tool, where the next must not cover it.
    const zIndex =
      kind === "tool" ? Math.max(900 - Math.round(x / 40), 1) : around.length * 2 - (kind === "container" ? 300 : 299);
    const [key, last] = [String([x, y, width, height, selected, isOff, zIndex]), drawn.get(item)];
    if (last?.key === key) return last.node;
    const frame = { position: { x, y }, width, height, measured: { width, height }, zIndex };
    const dragHandle = kind === "container" ? ".caption" : undefined;
    const node = { id, type: kind, data: { item, isOff }, selected, ariaLabel: labelOf(item), dragHandle, ...frame };
    drawn.set(item, { key, node });
    return node;
  });
}

/** A wire into a folded container ends at its edge. */
export function edgesOf(items: Item[], wires: Wire[], selection: string[]): Edge[] {
  const outer = nesting(items);
  const visible = (end: End): End => {
    const folded = outer(end.id).findLast((own) => own.is_folded);
    return folded ? { id: folded.id, anchor: "folded" } : end;
  };
  return wires.flatMap((wire) => {
    const [id, from, to] = [wireId(wire), visible(wire.from), visible(wire.to)];
    const ends = { source: from.id, sourceHandle: from.anchor, target: to.id, targetHandle: to.anchor };
    const look = { label: wire.name || undefined, className: wire.is_wireless ? "wireless" : undefined };
    return from.id === to.id ? [] : { id, selected: selection.includes(id), ...ends, ...look };
  });
}
