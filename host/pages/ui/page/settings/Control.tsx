// Chooses the control for a setting, and has those that hold others.

import { useState } from "react";
import type { ReactElement, ReactNode } from "react";

import type { Entries, Json } from "../api";
import { prose, titled } from "../words";
import { FieldList } from "./FieldList";
import { blank, entriesOf, fits, formOf, isEntries, moved, withEntry } from "./forms";
import type { Form, FormOf, Property } from "./forms";
import { RowsTable } from "./RowsTable";
import { Scalar } from "./Scalar";
import { isFieldHint } from "./scope";
import type { ControlProps } from "./scope";
import { SELECTION_KEYS, SelectionTable } from "./SelectionTable";

/** A record with more settings than this folds away those that are not used. */
const MOST_UNFOLDED = 9;

export function Control(props: ControlProps): ReactElement {
  const { form, value } = props;
  const isObject = typeof value === "object" && value !== null;
  // A parameter can stand for anything.
  const isParameter = typeof value === "string" && value.includes("${") && !fits(form, value);
  if (isParameter && form.kind !== "number") return <Scalar {...props} form={{ kind: "text" }} />;
  switch (form.kind) {
    case "list":
      if (isFieldHint(form.hint) && form.of().kind === "text") return <FieldList {...props} />;
      return <List {...props} form={form} />;
    case "map":
      return <Pairs {...props} form={form} />;
    case "record":
      return <Record {...props} form={form} />;
    case "either":
      return <Either {...props} form={form} />;
    default:
      return isObject ? <Control {...props} form={formOf({}, {})} /> : <Scalar {...props} />;
  }
}

export function Prose({ text }: { text?: string }): ReactNode {
  return prose(text)
    .split("`")
    .map((piece, position) => (position % 2 ? <code key={position}>{piece}</code> : piece));
}

function Setting({ name, form, isRequired, ...props }: Property & Omit<ControlProps, "label">): ReactElement {
  const label = titled(name);
  const isWide =
    !["text", "number", "choice"].includes(form.kind) || ["formula", "sql", "path"].includes(form.hint ?? "");
  return (
    <div className={`setting ${isWide ? "wide" : ""}`} data-setting={name} title={prose(form.description)}>
      {form.kind !== "flag" && <span className={isRequired ? "name required" : "name"}>{label}</span>}
      <Control {...props} form={form} label={label} />
      <small>
        <Prose text={form.description} />
      </small>
    </div>
  );
}

function Record({ form, value, onChange }: ControlProps<FormOf<"record">>): ReactElement {
  const properties = form.properties();
  const texts = properties.filter(
    (own, position) => own.isRequired && own.form.kind === "text" && (!position || own.name !== "type"),
  );
  const long = (text: Json) => Object.fromEntries(texts.map((own) => [own.name, text]));
  const entries: Entries = isEntries(value) ? value : form.isShort && value !== undefined ? long(value) : {};
  const [usedAtFirst] = useState(() => Object.keys(entries));
  function put(next: Entries) {
    const first = next[texts[0]?.name];
    const isShort = form.isShort && JSON.stringify(next) === JSON.stringify(long(first ?? ""));
    onChange(isShort ? first : Object.values(next).some((own) => own !== "") ? next : undefined);
  }
  const isSelection = SELECTION_KEYS.every((key) => properties.some((own) => own.name === key));
  const table = properties.find((own) => own.form.hint === "table");
  const target = [entries.field, entries.create, entries.update].find((own) => typeof own === "string");
  const setting = (own: Property) => {
    const isRequired = own.isRequired && (!form.isShort || texts.includes(own));
    const cleared = isRequired && !["number", "choice"].includes(own.form.kind) ? blank(own.form) : undefined;
    function change(next?: Json, places?: number[]) {
      const [all, rows] = [withEntry(entries, own.name, next ?? cleared), entries[table?.name ?? ""]];
      // A table's columns go with their headings.
      if (table && places && own.name === "fields" && Array.isArray(rows)) {
        all[table.name] = rows.map((row) => (Array.isArray(row) ? places.map((at) => row[at] ?? null) : row));
      }
      put(all);
    }
    return <Setting key={own.name} {...own} {...{ isRequired, target }} value={entries[own.name]} onChange={change} />;
  };
  const isUsual = (own: Property, position: number) =>
    !isSelection &&
    (properties.length <= MOST_UNFOLDED || position < 3 || own.isRequired || usedAtFirst.includes(own.name));
  const plain = properties.filter((own) => own !== table);
  const [usual, rare] = [plain.filter(isUsual), plain.filter((own, position) => !isUsual(own, position))];
  const strange = Object.keys(entries).filter((key) => !properties.some((own) => own.name === key));
  return (
    <div className="record">
      {isSelection && <SelectionTable entries={entries} onChange={put} />}
      {table && <RowsTable name={table.name} entries={entries} onChange={put} />}
      {usual.map(setting)}
      {strange.map((name) =>
        setting({ name, form: { ...formOf({}, {}), description: "There is no such setting." }, isRequired: false }),
      )}
      {rare.length > 0 && <Folded summary="More settings">{() => rare.map(setting)}</Folded>}
    </div>
  );
}

export function Folded({ summary, children }: { summary: string; children: () => ReactNode }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="wide" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div className="record">{children()}</div>}
    </details>
  );
}

function List({ form, value, onChange, label }: ControlProps<FormOf<"list">>): ReactElement {
  const [list, of] = [Array.isArray(value) ? value : [], form.of()];
  const reorder = (places: number[]) => onChange(places.length ? places.map((at) => list[at]) : undefined, places);
  return (
    <div className="list" role="group" aria-label={label}>
      {list.map((own, at) => (
        <div className="member" key={at}>
          <Control
            form={of}
            value={own}
            label={`${label} ${at + 1}`}
            onChange={(next) => onChange(list.with(at, next ?? blank(of)))}
          />
          <span className="buttons">
            <button aria-label={`Remove ${label} ${at + 1}`} onClick={() => reorder([...list.keys()].toSpliced(at, 1))}>
              ×
            </button>
            {at > 0 && (
              <button
                aria-label={`Move up ${label} ${at + 1}`}
                onClick={() => reorder(moved([...list.keys()], at, at - 1))}
              >
                ↑
              </button>
            )}
          </span>
        </div>
      ))}
      <button aria-label={`Add to ${label}`} onClick={() => onChange([...list, blank(of)])}>
        + Add
      </button>
    </div>
  );
}

function Pairs({ form, value, onChange, label }: ControlProps<FormOf<"map">>): ReactElement {
  const [pairs, of] = [Object.entries(entriesOf(value)), form.of()];
  // A name that another pair has is held here, so that typing through it loses nothing.
  const [clash, setClash] = useState<[number, string]>();
  const put = (next: typeof pairs) => onChange(next.length ? Object.fromEntries(next) : undefined);
  function rename(at: number, name: string) {
    const isTaken = pairs.some(([other], position) => other === name && position !== at);
    setClash(isTaken ? [at, name] : undefined);
    if (!isTaken) put(pairs.with(at, [name, pairs[at][1]]));
  }
  return (
    <div className="list" role="group" aria-label={label}>
      {pairs.map(([name, own], at) => (
        <div className="member" key={at} onBlur={() => setClash(undefined)}>
          <Scalar
            form={{ kind: "text", hint: form.hint }}
            value={clash?.[0] === at ? clash[1] : name}
            label={`${label} name ${at + 1}`}
            onChange={(next) => rename(at, String(next ?? ""))}
          />
          <Control
            form={of}
            value={own}
            label={`${label} value ${at + 1}`}
            onChange={(next) => put(pairs.with(at, [name, next ?? blank(of)]))}
          />
          <span className="buttons">
            <button aria-label={`Remove ${label} ${at + 1}`} onClick={() => put(pairs.toSpliced(at, 1))}>
              ×
            </button>
          </span>
        </div>
      ))}
      <button
        aria-label={`Add to ${label}`}
        disabled={pairs.some(([name]) => !name)}
        onClick={() => put([...pairs, ["", blank(of)]])}
      >
        + Add
      </button>
    </div>
  );
}

function nameOf(form: Form): string {
  if (form.kind === "choice") return String(form.choices[0].value);
  if (form.kind === "record") return form.properties()[0]?.name ?? "nothing";
  return { text: "value", map: "pairs" }[form.kind as string] ?? form.kind;
}

function Either({ form: { forms }, ...props }: ControlProps<FormOf<"either">>): ReactElement {
  const { value, onChange, label } = props;
  const [picked, pick] = useState(forms[0].kind === "text" || forms[0].kind === "list" ? 0 : -1);
  const isUnset = value === undefined || value === null;
  const fitting =
    isUnset || (picked >= 0 && fits(forms[picked], value)) ? picked : forms.findIndex((own) => fits(own, value));
  const chosen: Form | undefined = forms[fitting];
  function choose(position: number) {
    pick(position);
    onChange(position < 0 ? undefined : blank(forms[position]));
  }
  return (
    <div className="either">
      <select aria-label={`Kind of ${label}`} value={fitting} onChange={(event) => choose(Number(event.target.value))}>
        <option value={-1}>{isUnset || chosen ? "" : JSON.stringify(value)}</option>
        {forms.map((own, position) => (
          <option key={position} value={position} title={prose(own.description)}>
            {titled(nameOf(own))}
          </option>
        ))}
      </select>
      {chosen && chosen.kind !== "choice" && <Control key={fitting} {...props} form={chosen} />}
    </div>
  );
}
