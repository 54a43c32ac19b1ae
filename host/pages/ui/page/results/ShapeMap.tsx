// A field's shapes, with no map under them, since that would need the network.

import {
  Background,
  BackgroundVariant,
  Controls,
  ReactFlow,
  ReactFlowProvider,
  ViewportPortal,
  useViewport,
} from "@xyflow/react";
import { useMemo } from "react";
import type { ReactElement } from "react";

import { useAnswer, useStamp } from "../answers";
import { askRows } from "../api";
import type { Source } from "../api";
import { counted, plural } from "../words";
import { shapeOf, unwrapped } from "./shapes";
import type { Shape } from "./shapes";

const MOST_SHAPES = 20_000;
const SIZE = 180;

function drawing(given: Shape[]) {
  const shapes = unwrapped(given);
  const corners = shapes.flatMap((shape) => shape.parts.flat());
  const edge = (axis: number, end: typeof Math.min) =>
    corners.reduce((far, own) => end(far, own[axis]), corners[0]?.[axis] ?? 0);
  const [west, east, south, north] = [edge(0, Math.min), edge(0, Math.max), edge(1, Math.min), edge(1, Math.max)];
  const across = Math.max(Math.cos(((north + south) * Math.PI) / 360), 0.1);
  const scale = SIZE / Math.max(((east - west) * across) / 3, north - south, 0.01);
  const place = ([x, y]: number[]) => `${((x - west) * across * scale).toFixed(4)} ${((north - y) * scale).toFixed(4)}`;
  const outline = (alike: Shape[]) =>
    alike.flatMap((own) => own.parts.map((part) => `M${part.map(place).join("L")}h0`)).join("");
  const [w, e, s, n] = [...[west, east].map((x) => (x > 180 ? x - 360 : x)), south, north].map(
    (degrees) => `${+degrees.toFixed(3)}°`,
  );
  const paths = [...Map.groupBy(shapes, (shape) => shape.kind)].map(([kind, alike]) => ({
    kind,
    outline: outline(alike),
  }));
  return { paths, caption: `${plural(shapes.length, "shape")} · longitude ${w} to ${e}, latitude ${s} to ${n}` };
}

function Paths({ paths }: Pick<ReturnType<typeof drawing>, "paths">): ReactElement {
  const { zoom } = useViewport();
  return (
    <svg role="img" aria-label="The shapes">
      {paths.map(({ kind, outline }) => (
        <path key={kind} className={kind} d={outline} strokeWidth={(kind === "points" ? 6 : 1.2) / zoom} />
      ))}
    </svg>
  );
}

export function ShapeMap({ source, column }: { source: Source; column: number }): ReactElement {
  const ask = (path: string) => askRows(path, source, [0, MOST_SHAPES], [column, column + 1]);
  const { value } = useAnswer([source, column], useStamp([source], false), ask);
  const { paths, caption } = useMemo(
    () => drawing(value?.rows.flatMap(([, cell]) => (cell ? shapeOf(cell) : [])) ?? []),
    [value],
  );
  return (
    <div className="map">
      <ReactFlowProvider>
        <ReactFlow id="map" defaultViewport={{ x: 70, y: 20, zoom: 1 }} minZoom={0.2} maxZoom={2000}>
          <Background id="map" variant={BackgroundVariant.Lines} gap={60} color="var(--line)" />
          <ViewportPortal>
            <Paths paths={paths} />
          </ViewportPortal>
          <Controls showInteractive={false} showFitView={false} />
        </ReactFlow>
      </ReactFlowProvider>
      <small className="muted">
        {caption}
        {value && value.rows.length < value.total && ` · the first ${counted(value.rows.length)} rows`}
      </small>
    </div>
  );
}
