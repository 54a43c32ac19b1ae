// How each kind of item is drawn.

import { Handle, NodeResizer, Position, useUpdateNodeInternals } from "@xyflow/react";
import type { Node, NodeProps } from "@xyflow/react";
import { memo, useEffect, useRef } from "react";
import type { ReactElement } from "react";

import type { Anchor, Item, Message } from "../api";
import { change, now, set, useDesigner } from "../store";
import { counted, titled } from "../words";
import { Icon } from "./families";

export type ItemNode = Node<{ item: Item; isOff: boolean }, Item["kind"]>;

const tones = new WeakMap<Message[], Map<string, string>>();

/** Every tool asks whenever anything changes, so the messages are gone through only once. */
function toneOf(messages: Message[], id: string): string | undefined {
  if (!tones.has(messages)) {
    const of = (severities: string[], tone: string) =>
      messages
        .filter((own) => severities.includes(own.severity))
        .map((own) => [own.node?.split("/")[0] ?? "", tone] as const);
    tones.set(messages, new Map([...of(["conversion", "warning"], "warning"), ...of(["error"], "bad")]));
  }
  return tones.get(messages)?.get(id);
}

/** An Alteryx tool's id is only a number. */
export const labelOf = (item: Item): string =>
  item.look.name || (now().view?.format === "alteryx" && parseInt(item.id) ? titled(item.tool || item.kind) : item.id);

function Count({ id, anchor }: { id: string; anchor: string }): ReactElement {
  const rows = useDesigner((state) => state.status?.counts[id]?.[anchor]);
  return <span className="count">{typeof rows === "number" && counted(rows)}</span>;
}

function Anchors({ item }: { item: Item }): ReactElement {
  const { id, look } = item;
  const shown = useDesigner((state) => (state.shown?.id === id ? state.shown.anchor : undefined));
  const names = JSON.stringify([look.inputs, look.outputs]);
  const [measure, measured] = [useUpdateNodeInternals(), useRef(names)];
  useEffect(() => {
    if (measured.current !== names) measure(id);
    measured.current = names;
  }, [names]);
  const side = (anchors: Anchor[], isOutput: boolean) =>
    anchors.map(({ name, many }, position) => (
      <Handle
        key={name}
        id={name}
        type={isOutput ? "source" : "target"}
        position={isOutput ? Position.Right : Position.Left}
        className={`${many ? "many" : ""} ${isOutput && name === shown ? "shown" : ""}`}
        style={{ top: `${(100 * (position + 0.5)) / anchors.length}%` }}
        title={name}
        onClick={(event) => {
          if (!isOutput) return;
          event.stopPropagation();
          set({ selected: [id], shown: { id, anchor: name } });
        }}
      >
        {anchors.length > 1 && name[0]}
        {isOutput && <Count id={id} anchor={name} />}
      </Handle>
    ));
  return (
    <>
      {side(look.inputs, false)}
      {side(look.outputs, true)}
    </>
  );
}

function ToolNode({ data: { item, isOff } }: NodeProps<ItemNode>): ReactElement {
  const tone = useDesigner(({ status }) => status && toneOf(status.messages, item.id));
  const { path } = item.settings ?? {};
  const note = item.text || (typeof path === "string" ? path.split(/[\\/]/).at(-1) : item.look.caption);
  return (
    <div className={`tool ${isOff ? "off" : ""}`}>
      <Icon tool={item.tool} />
      {tone && <span className={`mark ${tone}`}>!</span>}
      <div className="label">
        {labelOf(item)}
        {note && <small>{note}</small>}
      </div>
      <Anchors item={item} />
    </div>
  );
}

function BoxNode({ data: { item, isOff }, selected }: NodeProps<ItemNode>): ReactElement {
  const { id, kind, text, is_folded } = item;
  return (
    <div className={`${kind} ${isOff ? "off" : ""}`} style={item.look.style}>
      <NodeResizer
        isVisible={selected && !is_folded && !now().isReport}
        minWidth={40}
        minHeight={24}
        onResizeEnd={(_, { x, y, width, height }) => change([[id, { at: [x, y], size: [width, height] }]])}
      />
      {kind === "comment" ? (
        text
      ) : (
        <div className="caption">
          <button
            className="nodrag"
            aria-label={is_folded ? "Unfold" : "Fold"}
            onClick={() => change([[id, { is_folded: !is_folded }]])}
          >
            {is_folded ? "▸" : "▾"}
          </button>
          {text || "Container"}
        </div>
      )}
      <Anchors item={item} />
      {is_folded && <Handle id="folded" type="target" position={Position.Left} isConnectable={false} />}
      {is_folded && <Handle id="folded" type="source" position={Position.Right} isConnectable={false} />}
    </div>
  );
}

export const NODE_TYPES = { tool: memo(ToolNode), container: memo(BoxNode), comment: memo(BoxNode) };
