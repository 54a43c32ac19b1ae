// The report: the designer's canvas and results, beside panels that are written in the page.

import "@xyflow/react/dist/style.css";
import "../shell/shell.css";
import "../canvas/canvas.css";
import "../results/results.css";
import "./report.css";

import { ReactFlowProvider } from "@xyflow/react";
import type { MouseEvent, ReactElement, ReactNode } from "react";
import { createPortal } from "react-dom";
import { createRoot } from "react-dom/client";

import { backend } from "../api";
import { Canvas } from "../canvas/Canvas";
import { Find } from "../canvas/Find";
import { labelOf } from "../canvas/nodes";
import { Dialog } from "../Dialog";
import { Results } from "../results/Results";
import { Splitter } from "../Splitter";
import { closeDialog, isAbout, open, reveal, select, set, useDesigner, useOnlySelected } from "../store";
import { answer, run } from "./answering";

const element = (id: string) => document.getElementById(id) as HTMLElement;

function Written({ id }: { id: string }): ReactElement {
  function follow({ target }: MouseEvent) {
    const position = (target as Element).closest<HTMLElement>("[data-select]")?.dataset.select;
    if (!position) return;
    closeDialog();
    reveal(run.items[Number(position)].id);
  }
  const template = document.querySelector<HTMLTemplateElement>(`template#${id}`);
  if (!template) return <p className="muted">It took no part in the run.</p>;
  return <div key={id} ref={(own) => own?.replaceChildren(template.content.cloneNode(true))} onClick={follow} />;
}

function Details(): ReactElement {
  const item = useOnlySelected();
  return (
    <aside id="details" aria-label="Details" tabIndex={0}>
      <h2>{item ? labelOf(item) : "Overview"}</h2>
      {item?.text && <p className="note">{item.text}</p>}
      <Written id={item ? `tool-${run.items.findIndex(({ id }) => id === item.id)}` : "overview"} />
    </aside>
  );
}

function Report(): ReactNode {
  const [view, dialog] = [useDesigner((state) => state.view), useDesigner((state) => state.dialog)];
  const buttons = (
    <>
      <button onClick={() => select([])}>Overview</button>
      <button onClick={() => set({ dialog: "timeline" })}>Timeline</button>
      <button onClick={() => set({ dialog: "find" })}>Find</button>
    </>
  );
  return (
    view && (
      <main>
        {createPortal(buttons, element("buttons"))}
        <div className="middle">
          <Results view={view} />
          <Splitter pane="results" />
          <ReactFlowProvider>
            <Canvas view={view} />
          </ReactFlowProvider>
        </div>
        <Splitter pane="settings" />
        <Details />
        {dialog === "find" && <Find />}
        {dialog === "timeline" && (
          <Dialog title="Timeline" onClose={closeDialog}>
            <Written id="timeline" />
          </Dialog>
        )}
      </main>
    )
  );
}

backend.answer = answer;
set({ isReport: true });
await open("");
const failure = run.messages.find(({ severity, node }) => severity === "error" && node);
const failed = failure && run.items.find(({ id }) => isAbout(failure.node, id));
if (failed) reveal(failed.id);
createRoot(element("designer")).render(<Report />);
