// Select's table: a row for each field, to keep, move, rename or retype it. Join and its like have one too.

import { useContext, useId, useState } from "react";
import type { ReactElement } from "react";

import type { Entries } from "../api";
import { MOST_LISTED } from "./FieldList";
import { entriesOf, moved, withEntry } from "./forms";
import { TYPES } from "./Scalar";
import { ScopeContext } from "./scope";

export const SELECTION_KEYS = ["keep", "drop", "rename", "types"];

export function SelectionTable({
  entries,
  onChange,
}: {
  entries: Entries;
  onChange: (next: Entries) => void;
}): ReactElement {
  const [{ inputs }, typeList] = [useContext(ScopeContext), useId()];
  const [query, setQuery] = useState("");
  const names = (key: string) => (Array.isArray(entries[key]) ? entries[key].map(String) : undefined);
  const pairs = (key: string): Entries => entriesOf(entries[key]);
  const [keep = ["*"], drop = []] = [names("keep"), names("drop")];
  const mentioned = new Set([...keep, ...drop, ...Object.keys({ ...pairs("rename"), ...pairs("types") })]);

  // With several inputs, a field may be named by its input too, and must be if an earlier one has its name.
  const types = new Map<string, string>();
  for (const input of inputs) {
    for (const { name, type } of input.fields) {
      const long = `${input.name}_${name}`;
      types.set(inputs.length > 1 && (types.has(name) || mentioned.has(long)) ? long : name, type);
    }
  }
  const rest = [...new Set([...types.keys(), ...mentioned])].filter((name) => name !== "*" && !keep.includes(name));
  const keepsRest = keep.includes("*");
  const listed = keepsRest ? keep.flatMap((name) => (name === "*" ? rest : name)) : [...keep, ...rest];
  const order = entries.input_order ? [...new Set([...types.keys(), ...listed])] : listed;
  const dropped = new Set([...drop, ...(keepsRest ? [] : rest)]);

  /** Says no more than it must: only `drop`, if the order is the input's and new fields pass. */
  function put(all: string[], gone: Set<string>, passesNew = keepsRest) {
    const kept = all.filter((name) => !gone.has(name));
    const isInOrder = String(kept) === String([...types.keys()].filter((name) => !gone.has(name)));
    const next = withEntry(entries, "keep", passesNew ? (isInOrder ? undefined : [...kept, "*"]) : kept);
    const ordered = isInOrder ? next : withEntry(next, "input_order", undefined);
    onChange(withEntry(ordered, "drop", passesNew && gone.size ? [...gone] : undefined));
  }
  const tick = (some: string[], isKept: boolean) =>
    put(order, new Set(isKept ? [...dropped].filter((name) => !some.includes(name)) : [...dropped, ...some]));
  const box = (key: string, name: string, label: string, placeholder?: string) => (
    <input
      aria-label={`${label} ${name}`}
      list={key === "types" ? typeList : undefined}
      placeholder={placeholder}
      value={String(pairs(key)[name] ?? "")}
      onChange={({ target }) => {
        const next = withEntry(pairs(key), name, target.value || undefined);
        onChange(withEntry(entries, key, Object.keys(next).length ? next : undefined));
      }}
    />
  );
  const found = order.filter((name) => name.toLowerCase().includes(query.toLowerCase()));
  return (
    <div className="selection wide">
      {order.length > 12 && (
        <input
          aria-label="Find a field"
          placeholder="Find a field"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      )}
      <table>
        <thead>
          <tr>
            <th>
              <label>
                <input
                  type="checkbox"
                  aria-label="Keep all"
                  checked={!found.some((name) => dropped.has(name))}
                  onChange={(event) => tick(found, event.target.checked)}
                />
                Field
              </label>
            </th>
            <th>Type</th>
            <th colSpan={2}>New name</th>
          </tr>
        </thead>
        <tbody>
          {found.slice(0, MOST_LISTED).map((name) => (
            <tr key={name}>
              <td
                title={types.has(name) ? name : `${name} does not come in`}
                className={types.has(name) ? "" : "missing"}
              >
                <label>
                  <input
                    type="checkbox"
                    aria-label={`Keep ${name}`}
                    checked={!dropped.has(name)}
                    onChange={(event) => tick([name], event.target.checked)}
                  />
                  {name}
                </label>
              </td>
              <td>{box("types", name, "Type of", types.get(name))}</td>
              <td>{box("rename", name, "Rename")}</td>
              <td className="buttons">
                {[-1, 1].map((step) => (
                  <button
                    key={step}
                    aria-label={`Move ${name} ${step < 0 ? "up" : "down"}`}
                    onClick={() => put(moved(order, order.indexOf(name), order.indexOf(name) + step), dropped)}
                  >
                    {step < 0 ? "↑" : "↓"}
                  </button>
                ))}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <label>
        <input type="checkbox" checked={keepsRest} onChange={(event) => put(order, dropped, event.target.checked)} />
        Keep fields that appear later
      </label>
      <datalist id={typeList}>
        {TYPES.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </div>
  );
}
