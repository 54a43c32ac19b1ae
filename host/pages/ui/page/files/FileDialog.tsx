import { useState } from "react";
import type { ReactElement } from "react";

import { useAnswer } from "../answers";
import { ask } from "../api";
import type { Entry } from "../api";
import { Dialog } from "../Dialog";

type Props = {
  title: string;
  /** The workflow from whose folder paths start. With none, they start from the opened folder. */
  beside?: string;
  onChoose: (path: string) => void;
  /** With it, only workflows are listed, and a new one can be named. */
  onCreate?: (path: string) => void;
  onClose: () => void;
};

export function FileDialog({ title, beside = "", onChoose, onCreate, onClose }: Props): ReactElement {
  const [folders, setFolders] = useState<string[]>([]);
  const [name, setName] = useState("");
  const within = (own: string) => [...folders, own].join("/");
  const { value, failure } = useAnswer(folders, "", () => ask<Entry[]>(beside, { list: within(".") }));
  const isListed = (own: Entry) =>
    (own.is_folder || own.is_workflow || !onCreate) && own.name.toLowerCase().includes(name.toLowerCase());
  function go(next: string[]) {
    setFolders(next);
    setName("");
  }
  const isOutside = (folders.at(-1) ?? "..") === "..";
  const create = () => name && onCreate?.(within(/\.(ya?ml|yx(md|mc|wz))$/i.test(name) ? name : `${name}.yaml`));
  return (
    <Dialog title={title} onClose={onClose}>
      <div className="member">
        <input
          aria-label="Name"
          placeholder={onCreate ? "Find a workflow, or name a new one" : "Find a file"}
          value={name}
          onChange={(event) => setName(event.target.value)}
          onKeyDown={(event) => event.key === "Enter" && value && !value.some(isListed) && create()}
        />
        {onCreate && (
          <button className="primary" disabled={!name} onClick={create}>
            New
          </button>
        )}
      </div>
      {folders.length > 0 && <code>{within("")}</code>}
      {failure && <p className="notice bad">{failure}</p>}
      <div className="choices">
        {(!isOutside || !onCreate) && (
          <button onClick={() => go(isOutside ? [...folders, ".."] : folders.slice(0, -1))}>../</button>
        )}
        {failure && <button onClick={() => go([])}>./</button>}
        {value?.filter(isListed).map((own) => (
          <button
            key={own.name}
            onClick={() => (own.is_folder ? go([...folders, own.name]) : onChoose(within(own.name)))}
          >
            {own.name}
            {own.is_folder && "/"}
          </button>
        ))}
      </div>
    </Dialog>
  );
}
