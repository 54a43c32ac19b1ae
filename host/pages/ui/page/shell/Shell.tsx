import { ReactFlowProvider } from "@xyflow/react";
import type { ReactElement } from "react";

import { Canvas } from "../canvas/Canvas";
import { Palette } from "../canvas/Palette";
import { Results } from "../results/Results";
import { Panel } from "../settings/Panel";
import { Splitter } from "../Splitter";
import { useDesigner } from "../store";
import { Dialogs } from "./dialogs";
import { Notices, Toolbar } from "./Toolbar";

export function Shell(): ReactElement {
  const [view, path] = [useDesigner((state) => state.view), useDesigner((state) => state.path)];
  return (
    <>
      <Toolbar />
      <Notices />
      {view && (
        <main key={path}>
          <Palette />
          <div className="middle">
            <ReactFlowProvider>
              <Canvas view={view} />
            </ReactFlowProvider>
            <Splitter pane="results" />
            <Results view={view} />
          </div>
          <Splitter pane="settings" />
          <Panel view={view} />
        </main>
      )}
      <Dialogs />
    </>
  );
}
