import { useState } from "react";
import type { ReactElement } from "react";

import type { Tool } from "../api";
import { useDesigner } from "../store";
import { summary, titled } from "../words";
import { addTool } from "./edits";
import { FAMILIES, Icon, familyOf } from "./families";

export const DRAGGED_TOOL = "application/x-sluicebox-tool";

const plain = (text: string) => text.toLowerCase().replace(/[^a-z0-9]/g, "");

/** Lower is nearer, and -1 is no match. Alteryx's names count too. */
function distance({ name, aliases, schema }: Tool, query: string): number {
  const [own, sought] = [plain(name), plain(query)];
  const others = [aliases.join(" "), summary(schema.description)].map((text) => plain(text).includes(sought));
  return [own === sought, own.startsWith(sought), own.includes(sought), ...others].indexOf(true);
}

export function Palette(): ReactElement {
  const [query, setQuery] = useState("");
  const all = useDesigner((state) => state.catalogue.tools);
  const isAlteryx = useDesigner((state) => state.view?.format === "alteryx");
  const rank = ({ name }: Tool) => familyOf(name) * 100 + FAMILIES[familyOf(name)].tools.indexOf(name);
  const tools = all.filter((tool) => (tool.suits_alteryx || !isAlteryx) && distance(tool, query) >= 0);
  tools.sort((a, b) => distance(a, query) - distance(b, query) || rank(a) - rank(b));
  const groups = Map.groupBy(tools, (tool) => (query ? "Matches" : FAMILIES[familyOf(tool.name)].name));
  function add(tool: Tool) {
    setQuery("");
    document.getElementById("canvas")?.focus();
    addTool(tool.name);
  }
  return (
    <aside className="palette" aria-label="Tools">
      <input
        id="palette"
        type="search"
        placeholder="Add a tool (A)"
        aria-label="Add a tool"
        value={query}
        onChange={(event) => setQuery(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && query && tools.length > 0 && add(tools[0])}
      />
      <div>
        {[...groups].map(([name, members]) => (
          <details key={name} open>
            <summary>{name}</summary>
            {members.map((tool) => (
              <button
                key={tool.name}
                title={summary(tool.schema.description)}
                draggable
                onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TOOL, tool.name)}
                onClick={() => add(tool)}
              >
                <Icon tool={tool.name} />
                {titled(tool.name)}
              </button>
            ))}
          </details>
        ))}
        {!tools.length && <p className="muted">No tool matches.</p>}
      </div>
    </aside>
  );
}
