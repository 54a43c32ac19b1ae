import type { ReactElement, ReactNode } from "react";

import { Find } from "../canvas/Find";
import { Dialog } from "../Dialog";
import { FileDialog } from "../files/FileDialog";
import { Publish } from "../files/Publish";
import { Stored } from "../files/Stored";
import { act, closeDialog as close, now, open, reveal, useDesigner } from "../store";
import { COMMANDS } from "./commands";

export function Dialogs(): ReactNode {
  const dialog = useDesigner((state) => state.dialog);
  const create = (path: string) => open(path, [], "create");
  if (dialog === "files")
    return <FileDialog title="Open a workflow" onChoose={(path) => open(path)} onCreate={create} onClose={close} />;
  const all = {
    find: <Find />,
    keys: <Keys />,
    gaps: <Gaps />,
    publish: <Publish />,
    stored: <Stored />,
    timeline: null,
  };
  return dialog && all[dialog];
}

const ON_CANVAS = [
  ["Select a tool; add it to the selection", "Tab and Enter; Ctrl+click, or Shift+drag"],
  ["Move; delete", "Arrows; Delete"],
  ["Copy, cut, paste", "Ctrl+C, Ctrl+X, Ctrl+V"],
  ["Fit the canvas", "F"],
];

function Keys(): ReactElement {
  const rows = [...COMMANDS.map(({ name, keys }) => [name, keys.join(" or ")]), ...ON_CANVAS];
  return (
    <Dialog title="Keys" onClose={close}>
      <table>
        <tbody>
          {rows.map(([name, keys]) => (
            <tr key={name}>
              <td>{name}</td>
              <td>{keys}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Dialog>
  );
}

function Gaps(): ReactElement {
  return (
    <Dialog title="An Alteryx file cannot hold these settings" onClose={close}>
      <div className="choices">
        {now().view?.gaps.map(([id, why]) => (
          <button key={id} onClick={() => (close(), reveal(id))}>
            Tool {id}: {why}
          </button>
        ))}
      </div>
      <button className="primary" onClick={() => (close(), act({ save: { leaves_gaps: true } }))}>
        Save without them
      </button>
    </Dialog>
  );
}
