// Copying and pasting tools, pasting cells, and dropping files.

import { reasonOf, upload } from "../api";
import type { Item, Point, View } from "../api";
import { parseCells, typed } from "../cells";
import { edit, now, select, set } from "../store";
import { addTool, namer } from "./edits";
import { bounds, shifted, withMembers } from "./geometry";

const MARK = '{"sluicebox":';

export function copied(): string | undefined {
  const { view, selected } = now();
  const items = withMembers(view?.items ?? [], selected);
  const ids = new Set(items.map((item) => item.id));
  const wires = view?.wires.filter(({ from, to }) => ids.has(from.id) && ids.has(to.id));
  return items.length ? JSON.stringify({ sluicebox: { items, wires, format: view?.format } }) : undefined;
}

export async function paste(text: string): Promise<void> {
  if (!text.startsWith(MARK)) {
    const [names, ...rows] = parseCells(text);
    const fields = names?.map((name, position) => name || `Field_${position + 1}`);
    return fields && addTool("text-input", { settings: { fields, rows: typed(rows) } });
  }
  let ids = new Map<string, string>();
  const isPasted = await edit((view) => {
    const { items, wires, format }: Pick<View, "items" | "wires" | "format"> = JSON.parse(text).sluicebox;
    const name = namer(view);
    ids = new Map(items.map((item) => [item.id, name(format === "alteryx" ? item.tool || item.kind : item.id)]));
    const down = view.items.length ? bounds(view.items)[1][1] + 72 - bounds(items)[0][1] : 0;
    const fresh = <T extends { id: string }>(own: T) => ({ ...own, id: ids.get(own.id) ?? own.id });
    const place = (item: Item) => ({ at: shifted(item.at, [0, down]), inside: ids.get(item.inside ?? "") ?? null });
    return {
      put: items.map((item) => ({ ...fresh(item), ...place(item) })),
      wires: [...view.wires, ...wires.map((wire) => ({ ...wire, from: fresh(wire.from), to: fresh(wire.to) }))],
    };
  });
  if (!isPasted) return;
  select([...ids.values()]);
  set({ sought: { id: now().selected[0] } });
}

/** A browser does not tell where a file is, so each is copied into the workflow's folder. */
export async function dropFiles(files: File[], at: Point): Promise<void> {
  try {
    for (const [position, file] of files.entries()) {
      const path = await upload(now().path, file);
      const addition = {
        at: shifted(at, [0, position * 108]),
        settings: { path },
        name: path.split(".")[0],
      };
      await addTool(/\.yxmc$/i.test(path) ? "macro" : "input", addition);
    }
  } catch (error) {
    set({ failure: reasonOf(error) });
  }
}
