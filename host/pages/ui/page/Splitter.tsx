import type { PointerEvent, ReactElement } from "react";

/** Sets the size of the pane that is after it. */
export function Splitter({ pane }: { pane: "results" | "settings" }): ReactElement {
  function drag(event: PointerEvent) {
    const [room, at] = pane === "results" ? [innerHeight, event.clientY] : [innerWidth, event.clientX];
    const size = `${Math.min(Math.max(room - at, 120), room * 0.75)}px`;
    if (event.currentTarget.hasPointerCapture(event.pointerId)) document.body.style.setProperty(`--${pane}`, size);
  }
  return (
    <div
      className={`splitter ${pane}`}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
    />
  );
}
