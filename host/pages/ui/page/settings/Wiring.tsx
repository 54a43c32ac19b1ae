// A tool's wires, as a keyboard can make them.

import type { ReactElement } from "react";

import type { Item, View } from "../api";
import { canConnect, connect, disconnect, wireId } from "../canvas/edits";
import { labelOf } from "../canvas/nodes";
import { edit } from "../store";
import { moved } from "./forms";

export function Wiring({ item, view: { items, wires } }: { item: Item; view: View }): ReactElement[] {
  const sources = items.flatMap((own) =>
    own.look.outputs.map(({ name }) => {
      const label =
        labelOf(own) + (Number(own.id) ? ` (${own.id})` : "") + (own.look.outputs.length > 1 ? `: ${name}` : "");
      return { end: { id: own.id, anchor: name }, label };
    }),
  );
  return item.look.inputs.map(({ name, many }) => {
    const own = wires.filter(({ to }) => to.id === item.id && to.anchor === name);
    function choose(position: number) {
      const { end } = sources[position];
      if (canConnect(wires, end.id, item.id)) connect(end, { id: item.id, anchor: name });
    }
    return (
      <div className="setting wide" key={name}>
        <span className="name">{name}</span>
        {own.map((wire, at) => (
          <div className="member" key={wireId(wire)}>
            <span>{sources.find(({ end }) => end.id === wire.from.id && end.anchor === wire.from.anchor)?.label}</span>
            <span className="buttons">
              {at > 0 && (
                <button
                  aria-label={`Take ${wire.from.id} earlier`}
                  onClick={() => edit(() => ({ wires: moved(wires, wires.indexOf(wire), wires.indexOf(own[at - 1])) }))}
                >
                  ↑
                </button>
              )}
              <button aria-label={`Disconnect ${wire.from.id} from ${name}`} onClick={() => disconnect([wireId(wire)])}>
                ×
              </button>
            </span>
          </div>
        ))}
        {(many || !own.length) && (
          <select aria-label={`Connect ${name}`} value="" onChange={(event) => choose(Number(event.target.value))}>
            <option value="">Connect to…</option>
            {sources.map(
              ({ end, label }, at) =>
                end.id !== item.id && (
                  <option key={at} value={at}>
                    {label}
                  </option>
                ),
            )}
          </select>
        )}
      </div>
    );
  });
}
