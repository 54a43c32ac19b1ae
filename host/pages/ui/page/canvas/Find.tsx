import { useState } from "react";
import type { ReactElement } from "react";

import type { Item } from "../api";
import { Dialog } from "../Dialog";
import { closeDialog as close, now, reveal } from "../store";
import { labelOf } from "./nodes";

export function Find(): ReactElement {
  const [query, setQuery] = useState("");
  const matches = ({ id, tool, text, settings, look }: Item) =>
    JSON.stringify([id, tool, text, settings, look.name, look.caption]).toLowerCase().includes(query.toLowerCase());
  const found = now().view?.items.filter(matches).slice(0, 100) ?? [];
  const go = ({ id }: Item) => (close(), reveal(id));
  return (
    <Dialog title="Find on the canvas" onClose={close}>
      <input
        aria-label="Find"
        placeholder="A name, a field, or any text in the settings"
        value={query}
        onChange={(event) => setQuery(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && found.length > 0 && go(found[0])}
      />
      <div className="choices">
        {found.map((item) => (
          <button key={item.id} onClick={() => go(item)}>
            {labelOf(item)} <span className="muted">{item.text || item.look.caption || item.tool}</span>
          </button>
        ))}
      </div>
    </Dialog>
  );
}
