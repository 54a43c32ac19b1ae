// On a server: the files in the user's own folder, to download or delete.

import { useState } from "react";
import type { ReactElement } from "react";

import { useAnswer } from "../answers";
import { post, reasonOf } from "../api";
import { Dialog } from "../Dialog";
import { closeDialog } from "../store";

type File = { path: string; size: string };

export function Stored(): ReactElement {
  const [[deleted, refusal], setOutcome] = useState<[number, string?]>([0]);
  const [doomed, setDoomed] = useState<string>();
  const { value, failure } = useAnswer(deleted, "", () => post<File[]>("files", {}, ""));
  const remove = (path: string) =>
    post("delete", { path }, "").then(
      () => setOutcome([deleted + 1]),
      (error) => setOutcome([deleted, reasonOf(error)]),
    );
  return (
    <Dialog title="Your files" onClose={closeDialog}>
      {(failure ?? refusal) && <p className="notice bad">{failure ?? refusal}</p>}
      <div className="stored">
        {value?.map(({ path, size }) => (
          <div key={path} className="row">
            <a href={`file?${new URLSearchParams({ path })}`} download>
              {path}
            </a>
            <span className="spacer muted">{size}</span>
            <button aria-label={`Delete ${path}`} onClick={() => (doomed === path ? remove(path) : setDoomed(path))}>
              {doomed === path ? "Delete it for good" : "Delete"}
            </button>
          </div>
        ))}
        {value?.length === 0 && <p className="muted">There are none. Drop a file on the canvas to bring it here.</p>}
      </div>
    </Dialog>
  );
}
