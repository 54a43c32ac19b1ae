// Shapes, from the Base64 of their Shapefile records.

import { counted } from "../words";

export type Shape = { kind: "points" | "lines" | "polygons" | ""; parts: number[][][] };

export function shapeOf(base64: string): Shape {
  try {
    const view = new DataView(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)).buffer);
    const whole = (at: number) => view.getUint32(at, true);
    const positions = (at: number, count: number) =>
      Array.from({ length: count }, (_, n) => [0, 8].map((half) => view.getFloat64(at + 16 * n + half, true)));
    const code = whole(0) % 10;
    if (code === 1 || code === 8) {
      const points = code === 1 ? positions(4, 1) : positions(40, whole(36));
      return { kind: "points", parts: points.map((point) => [point]) };
    }
    const starts = Array.from({ length: whole(36) }, (_, part) => whole(44 + 4 * part));
    const corners = positions(44 + 4 * starts.length, whole(40));
    return {
      kind: code === 3 ? "lines" : "polygons",
      parts: starts.map((start, part) => corners.slice(start, starts[part + 1])),
    };
  } catch {
    return { kind: "", parts: [] };
  }
}

export function describe({ kind, parts }: Shape): string {
  const corners = parts.flat();
  if (kind === "points" && corners.length === 1)
    return `point ${corners[0].map((part) => +part.toFixed(5)).join(", ")}`;
  return kind
    ? `${{ points: "set", lines: "line", polygons: "polygon" }[kind]} of ${counted(corners.length)} points`
    : "a shape that cannot be shown";
}

/** Longitudes that run on past 180°, where that keeps a shape in one piece, or brings the shapes closer together. */
export function unwrapped(shapes: Shape[]): Shape[] {
  const turns = (degrees: number) => 360 * Math.round(degrees / 360);
  function joined(part: number[][]): number[][] {
    let shift = 0;
    return part.map(([x, y], at) => {
      const step = at ? x - part[at - 1][0] : 0;
      // An edge from -180° to 180° goes all the way round.
      if (Math.abs(step) > 180 && Math.abs(step) < 360) shift -= turns(step);
      return [x + shift, y];
    });
  }
  const whole = shapes.map(({ kind, parts }) => ({ kind, parts: parts.filter((part) => part.length).map(joined) }));
  const spanOf = (part: number[][]) =>
    part.reduce(([west, east], [x]) => [Math.min(west, x), Math.max(east, x)], [Infinity, -Infinity]);
  const spans = whole
    .flatMap(({ parts }) => parts.map(spanOf))
    .map(([west, east]) => [west, east].map((x) => x + (west < -180 ? 360 : 0)));
  spans.sort((a, b) => a[0] - b[0]);
  // The map starts after the widest gap.
  let reach = spans.reduce((far, [, east]) => Math.max(far, east), -Infinity) - 360;
  let [start, widest] = [-180, -Infinity];
  for (const [west, east] of spans) {
    if (west - reach > widest) [start, widest] = [west, west - reach];
    reach = Math.max(reach, east);
  }
  function moved(part: number[][]): number[][] {
    const shift = 360 * Math.ceil((start - spanOf(part)[0]) / 360 - 1e-12);
    return part.map(([x, y]) => [x + shift, y]);
  }
  return whole.map(({ kind, parts }) => ({ kind, parts: parts.map(moved) }));
}
