// A list of fields, in the order in which they were ticked.

import { useState } from "react";
import type { ReactElement } from "react";

import { useHintedFields } from "./scope";
import type { ControlProps } from "./scope";

/** More are found by searching. */
export const MOST_LISTED = 300;

export function FieldList({ form, value, onChange, label }: ControlProps): ReactElement {
  const [query, setQuery] = useState("");
  const [fields, chosen] = [useHintedFields(form.hint), Array.isArray(value) ? value : []];
  // They are listed first, but none jumps when it is ticked.
  const [chosenAtFirst] = useState(new Set(chosen));
  const known = new Set<unknown>(fields.map((own) => own.name));
  const others = chosen
    .filter((name) => name !== null && !known.has(name))
    .map((name) => ({ name: String(name), type: "" }));
  const listed = [...fields, ...others].filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
  listed.sort((a, b) => Number(chosenAtFirst.has(b.name)) - Number(chosenAtFirst.has(a.name)));
  const put = (next: typeof chosen) => onChange(next.length ? [...new Set(next)] : undefined);
  const names = listed.map((own) => own.name);
  function add() {
    put([...chosen, names.length === 1 ? names[0] : query]);
    setQuery("");
  }
  return (
    <div className="field-list" role="group" aria-label={label}>
      <div className="member">
        <input
          aria-label={`Find in ${label}`}
          placeholder="Find, or add by name"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
          onKeyDown={(event) => event.key === "Enter" && query && add()}
        />
        <button onClick={() => put([...chosen, ...names])}>All</button>
        <button onClick={() => put(chosen.filter((name) => !names.includes(String(name))))}>None</button>
      </div>
      <div className="ticks">
        {listed.slice(0, MOST_LISTED).map(({ name, type }) => (
          <label key={name}>
            <input
              type="checkbox"
              aria-label={name}
              checked={chosen.includes(name)}
              onChange={(event) => put(event.target.checked ? [...chosen, name] : chosen.filter((own) => own !== name))}
            />
            {name}
            {chosen.length > 1 && chosen.includes(name) && <sup>{chosen.indexOf(name) + 1}</sup>}
            <span className="muted">{type}</span>
          </label>
        ))}
      </div>
    </div>
  );
}
