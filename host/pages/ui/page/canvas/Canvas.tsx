import { Controls, MiniMap, ReactFlow, SelectionMode, useReactFlow, useViewportStore } from "@xyflow/react";
import type { OnEdgesChange, OnNodesChange } from "@xyflow/react";
import { useEffect, useMemo, useRef, useState } from "react";
import type { DragEvent, KeyboardEvent, ReactElement } from "react";

import type { Item, Point, View } from "../api";
import { now, open, select, set, useDesigner } from "../store";
import { dropFiles } from "./clipboard";
import { edgesOf, nodesOf } from "./drawing";
import type { Gesture } from "./drawing";
import { addTool, canConnect, connect, focusText, move, remove } from "./edits";
import { TOOL, centreOf, nesting, shifted, withMembers } from "./geometry";
import { NODE_TYPES } from "./nodes";
import type { ItemNode } from "./nodes";
import { DRAGGED_TOOL } from "./Palette";

const FIT = { maxZoom: 1, padding: "56px" } as const;
/** Beyond this, what is out of sight is not drawn, and Tab does not reach it. */
const MOST_DRAWN = 150;
const still = (): Gesture => ({ places: new Map(), sizes: new Map() });

export const enter = ({ look }: Item): unknown => look.file && open(look.file, [...now().trail, now().path]);

function wireAt({ clientX, clientY }: { clientX: number; clientY: number }): string | undefined {
  const edges = document.elementsFromPoint(clientX, clientY).map((own) => own.closest<SVGElement>(".react-flow__edge"));
  return edges.find(Boolean)?.dataset.id;
}

function toggled(ids: string[], changes: { id: string; selected: boolean }[]): string[] {
  const all = new Set(ids);
  changes.forEach(({ id, selected }) => (selected ? all.add(id) : all.delete(id)));
  return [...all];
}

export function Canvas({ view: { items, wires } }: { view: View }): ReactElement {
  const [flow, frame] = [useReactFlow(), useRef<HTMLElement>(null)];
  const [selected, sought] = [useDesigner((state) => state.selected), useDesigner((state) => state.sought)];
  const [chosenWires, chooseWires] = useState<string[]>([]);
  const [gesture, setGesture] = useState(still);
  const [fitsAtFirst] = useState(items.length > 0);
  const isFar = useViewportStore((state) => state.transform[2] < 0.3);
  const isFixed = !!now().isReport;
  const hovered = useRef<string>(undefined);
  const nodes = useMemo(() => nodesOf(items, selected, gesture), [items, selected, gesture]);
  const folds = String(items.map((item) => [item.inside, item.is_folded]));
  const edges = useMemo(() => edgesOf(items, wires, chosenWires), [folds, wires, chosenWires]);

  useEffect(() => {
    const [own, box] = [items.find((item) => item.id === sought?.id), frame.current?.getBoundingClientRect()];
    if (!own || !box) return;
    const [x, y] = centreOf(nesting(items)(own.id).findLast((outer) => outer.is_folded) ?? own);
    const seen = flow.flowToScreenPosition({ x, y });
    const isSeen =
      seen.x > box.left + 50 && seen.x < box.right - 70 && seen.y > box.top + 30 && seen.y < box.bottom - 60;
    if (!isSeen) flow.setCenter(x, y, { zoom: Math.max(flow.getZoom(), 0.7) });
  }, [sought]);

  const onNodesChange: OnNodesChange<ItemNode> = (changes) => {
    const [picks, moves] = [changes.getByType("select"), changes.getByType("position")];
    const resized = changes.getByType("dimensions").filter((own) => own.resizing !== undefined);
    if (picks.length) select(toggled(now().selected, picks));
    const places = new Map<string, Point>();
    for (const { id, position } of moves) if (position) places.set(id, shifted([position.x, position.y], [0, 0]));
    if (resized.length) {
      const [{ id, dimensions, resizing }] = resized;
      if (!resizing || !dimensions) return setGesture(still());
      const sizes = new Map<string, Point>([[id, [dimensions.width, dimensions.height]]]);
      return setGesture((last) => ({ places: places.size ? places : last.places, sizes }));
    }
    const leader = items.find((item) => places.has(item.id));
    if (!leader) return;
    const way = shifted(places.get(leader.id) ?? leader.at, [-leader.at[0], -leader.at[1]]);
    for (const member of withMembers(items, places.keys())) places.set(member.id, shifted(member.at, way));
    if (moves.some((own) => own.dragging)) return setGesture({ ...still(), places });
    move(places, hovered.current);
    hovered.current = undefined;
    setGesture(still());
  };

  const onEdgesChange: OnEdgesChange = (changes) => chooseWires((ids) => toggled(ids, changes.getByType("select")));

  function onDrop(event: DragEvent) {
    event.preventDefault();
    const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
    const [at, tool] = [shifted([x, y], [-TOOL / 2, -TOOL / 2]), event.dataTransfer.getData(DRAGGED_TOOL)];
    if (tool) addTool(tool, { at, onto: wireAt(event) });
    else dropFiles([...event.dataTransfer.files], at);
  }

  function onKeyDown({ key, ctrlKey, metaKey }: KeyboardEvent) {
    if ((key === "Delete" || key === "Backspace") && !isFixed) {
      frame.current?.focus();
      remove(selected, chosenWires);
    }
    if (key === "f" && !ctrlKey && !metaKey) flow.fitView(FIT);
  }

  return (
    <section id="canvas" aria-label="Canvas" ref={frame} tabIndex={-1} onKeyDown={onKeyDown}>
      <ReactFlow
        {...{ nodes, edges, onNodesChange, onEdgesChange }}
        onDrop={isFixed ? undefined : onDrop}
        nodesDraggable={!isFixed}
        nodesConnectable={!isFixed}
        onEdgeClick={(_, { source: id, sourceHandle }) =>
          isFixed && set({ selected: [id], shown: { id, anchor: sourceHandle ?? "" } })
        }
        className={isFar ? "far" : undefined}
        nodeTypes={NODE_TYPES}
        onDragOver={(event) => event.preventDefault()}
        onNodeDrag={(event) => (hovered.current = "clientX" in event ? wireAt(event) : undefined)}
        onNodeDoubleClick={(_, { data: { item } }) => (item.kind === "tool" ? enter(item) : focusText())}
        onConnect={(own) =>
          connect(
            { id: own.source, anchor: own.sourceHandle ?? "" },
            { id: own.target, anchor: own.targetHandle ?? "" },
          )
        }
        isValidConnection={({ source, target }) => canConnect(wires, source, target)}
        fitView={fitsAtFirst}
        fitViewOptions={FIT}
        minZoom={0.05}
        onlyRenderVisibleElements={items.length > MOST_DRAWN}
        snapToGrid
        snapGrid={[6, 6]}
        connectionRadius={30}
        connectOnClick={false}
        deleteKeyCode={null}
        selectionMode={SelectionMode.Full}
        elevateNodesOnSelect={false}
        zoomOnDoubleClick={false}
        edgesFocusable={false}
      >
        <Controls showInteractive={false} fitViewOptions={FIT} />
        {items.length > 11 && <MiniMap pannable zoomable style={{ width: 140, height: 90 }} />}
      </ReactFlow>
      {!items.length && !isFixed && (
        <p className="hint muted">Drop a file here, paste some cells, or pick a tool on the left.</p>
      )}
    </section>
  );
}
