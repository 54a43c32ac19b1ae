import type { Draft, Item, Point } from "../api";

/** As in Alteryx's files. */
export const TOOL = 60;
export const CAPTION = 28;
const STEP = 132;

export function sizeOf(item: Draft): Point {
  const [width, height] = item.kind === "tool" ? [TOOL, TOOL] : (item.size ?? [200, 120]);
  return item.is_folded ? [Math.min(width, 220), CAPTION] : [width, height];
}

export const centreOf = (item: Draft): Point => [item.at[0] + sizeOf(item)[0] / 2, item.at[1] + sizeOf(item)[1] / 2];

export const shifted = ([x, y]: Point, [right, down]: Point): Point => [Math.round(x + right), Math.round(y + down)];

export function holds(item: Draft, [x, y]: Point): boolean {
  const [[left, top], [width, height]] = [item.at, sizeOf(item)];
  return x >= left && x <= left + width && y >= top && y <= top + height;
}

/** The top left and bottom right corners. */
export function bounds(items: Draft[]): [Point, Point] {
  const corner = (pick: typeof Math.min, share: number) =>
    [0, 1].map((axis) => pick(...items.map((item) => item.at[axis] + share * sizeOf(item)[axis]))) as Point;
  return [corner(Math.min, 0), corner(Math.max, 1)];
}

/** For each id, the containers around its item, innermost first. */
export function nesting(items: Item[]): (id: string) => Item[] {
  const byId = new Map(items.map((item) => [item.id, item]));
  return function outer(id): Item[] {
    const container = byId.get(byId.get(id)?.inside ?? "");
    return container ? [container, ...outer(container.id)] : [];
  };
}

/** The items with these ids, and all that is inside them. */
export function withMembers(items: Item[], ids: Iterable<string>): Item[] {
  const [chosen, outer] = [new Set(ids), nesting(items)];
  return items.filter((item) => chosen.has(item.id) || outer(item.id).some((own) => chosen.has(own.id)));
}

/** The innermost open container at a point. */
export function containerAt(items: Item[], point: Point): string | null {
  const outer = nesting(items);
  const isOpen = (item: Item) => item.kind === "container" && ![item, ...outer(item.id)].some((own) => own.is_folded);
  const around = items.filter((item) => isOpen(item) && holds(item, point));
  return around.sort((a, b) => outer(b.id).length - outer(a.id).length)[0]?.id ?? null;
}

/** The first place, from there downwards, that no tool has. */
export function freePlace(items: Item[], [x, y]: Point): Point {
  const isNear = ({ kind, at }: Item) => kind === "tool" && Math.abs(at[0] - x) < 90 && Math.abs(at[1] - y) < 90;
  while (items.some(isNear)) y += 108;
  return [x, y];
}

export const after = (item: Item): Point => shifted(item.at, [STEP, 0]);
