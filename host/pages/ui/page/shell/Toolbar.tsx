import { useEffect } from "react";
import type { ReactElement } from "react";

import type { Status } from "../api";
import { addBox } from "../canvas/edits";
import { act, set, useDesigner } from "../store";
import { plural } from "../words";
import { arrange, back, save } from "./commands";

const nameOf = (path: string) => path.split("/").at(-1);

function standing({ activity, share, messages, written, seconds }: Status): [tone: string, text: string] {
  const errors = messages.filter((own) => own.severity === "error").length;
  if (activity)
    return ["busy", (activity === "run" ? "Running" : "Previewing") + (share ? ` ${Math.floor(share * 100)}%` : "…")];
  if (errors) return ["bad", plural(errors, "error")];
  return [
    "good",
    written
      ? `Ran in ${seconds.toFixed(2)} s, and wrote ${plural(written.length, "file")}`
      : `Previewed in ${seconds.toFixed(2)} s`,
  ];
}

export function Toolbar(): ReactElement {
  const { folder, path, trail, view, status, isServed } = useDesigner();
  const [tone, text] = status ? standing(status) : [];
  useEffect(
    () => void (document.title = path ? `${view?.is_changed ? "• " : ""}${nameOf(path)} – Sluicebox` : "Sluicebox"),
    [path, view?.is_changed],
  );
  return (
    <header className="bar masthead">
      <a className="brand" href={isServed ? "../workflows" : undefined}>
        Sluicebox
      </a>
      <button disabled={!folder} onClick={() => set({ dialog: "files" })}>
        Open
      </button>
      {isServed && <button onClick={() => set({ dialog: "stored" })}>Files</button>}
      {trail.length > 0 && <button onClick={back}>← {nameOf(trail.at(-1) ?? "")}</button>}
      <h1 title={path}>{nameOf(path) || (folder ? "No workflow is open" : "Preparing the tools…")}</h1>
      {view && (
        <>
          <button onClick={save}>{view.is_changed ? "Save" : "Saved"}</button>
          <button disabled={!view.can_undo} onClick={() => act("undo")}>
            Undo
          </button>
          <button disabled={!view.can_redo} onClick={() => act("redo")}>
            Redo
          </button>
          <button onClick={() => addBox("container")}>Container</button>
          <button onClick={() => addBox("comment")}>Comment</button>
          <button onClick={arrange}>Lay out</button>
          <button onClick={() => set({ dialog: "find" })}>Find</button>
          <span className="spacer" />
          <output id="standing" className={`badge ${tone}`} title={status?.written?.join("\n")}>
            {text}
          </output>
          <button title="Read databases again, and draw other random numbers" onClick={() => act("refresh")}>
            Refresh
          </button>
          <button className="primary" onClick={() => act(status?.activity === "run" ? "stop" : "run")}>
            {status?.activity === "run" ? "Stop" : "Run"}
          </button>
          <button onClick={() => set({ dialog: "publish" })}>Publish</button>
          <button aria-label="Keys" onClick={() => set({ dialog: "keys" })}>
            ?
          </button>
        </>
      )}
    </header>
  );
}

export function Notices(): ReactElement {
  const { view, failure, isLost } = useDesigner();
  return (
    <div className="notices" role="alert">
      {isLost && (
        <p className="notice bad">
          The designer is not answering. If it has stopped, start it again: your edits are kept.
        </p>
      )}
      {failure && (
        <p className="notice bad">
          {failure} <button onClick={() => set({ failure: undefined })}>Dismiss</button>
        </p>
      )}
      {view?.has_conflict && (
        <p className="notice warning">
          Another program has changed this file.{" "}
          <button onClick={() => act({ choose: { keeps_edits: true } })}>Keep my version</button>{" "}
          <button onClick={() => act({ choose: { keeps_edits: false } })}>Take the file's</button>
        </p>
      )}
      {view?.is_recovered && !view.has_conflict && (
        <p className="notice busy">Your unsaved work was recovered. Save it, or undo to drop it.</p>
      )}
      {view?.draft_failure && (
        <p className="notice warning">Unsaved work would not survive a crash: {view.draft_failure}</p>
      )}
    </div>
  );
}
