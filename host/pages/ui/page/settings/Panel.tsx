// The settings of what is selected or, if nothing is, of the workflow.

import { useMemo } from "react";
import type { FocusEvent, ReactElement } from "react";

import { useFields } from "../answers";
import type { Item, Question, Schema, View } from "../api";
import { enter } from "../canvas/Canvas";
import { addBox, remove, rename } from "../canvas/edits";
import { Icon } from "../canvas/families";
import { isNumber } from "../cells";
import { Grants } from "../results/Messages";
import { change, isAbout, useDesigner, useOnlySelected } from "../store";
import { titled } from "../words";
import { Control, Folded, Prose } from "./Control";
import { entriesOf, formOf } from "./forms";
import { isFinishing } from "./Scalar";
import { ScopeContext } from "./scope";
import { Wiring } from "./Wiring";

let run = 0;
/** Typing in one box is undone as one step. Anything else that is done starts another. */
const group = () => String(run);
for (const event of ["focusin", "pointerdown"]) addEventListener(event, () => run++);

export function Panel({ view }: { view: View }): ReactElement {
  const [item, count] = [useOnlySelected(), useDesigner((state) => state.selected.length)];
  return (
    <aside id="settings" aria-label="Settings">
      {item?.kind === "tool" && <ToolPanel key={item.id} item={item} view={view} />}
      {item && item.kind !== "tool" && <BoxPanel key={item.id} item={item} view={view} />}
      {count > 1 && <Several />}
      {count === 0 && <WorkflowPanel view={view} />}
    </aside>
  );
}

function Several(): ReactElement {
  const selected = useDesigner((state) => state.selected);
  return (
    <>
      <h2>{selected.length} selected</h2>
      <div className="row">
        <button onClick={() => addBox("container")}>Put in a container</button>
        <button onClick={() => remove(selected)}>Delete</button>
      </div>
    </>
  );
}

function WorkflowPanel({ view }: { view: View }): ReactElement {
  const all = useDesigner((state) => state.catalogue.properties);
  const own = Object.entries(all).filter(([name]) => !["tools", "parameters", "canvas", "version"].includes(name));
  return (
    <>
      <h2>Workflow</h2>
      <h3>Parameters</h3>
      <p className="muted">
        <Prose text="A formula reads one as `[User.name]`. `--set name=value` changes it for one run." />
      </p>
      <Control
        form={formOf(
          { type: "object", additionalProperties: view.format === "yaml" || { type: ["string", "number"] } },
          {},
        )}
        label="Parameters"
        value={view.parameters}
        onChange={(next) => change([], { parameters: entriesOf(next) }, group())}
      />
      {view.format === "yaml" && (
        <Folded summary="More settings">
          {() => (
            <Control
              form={formOf({ properties: Object.fromEntries(own) }, {})}
              label="Workflow"
              value={Object.fromEntries(Object.entries(view.properties).filter(([name]) => name !== "version"))}
              onChange={(next) =>
                change([], { properties: { version: view.properties.version, ...entriesOf(next) } }, group())
              }
            />
          )}
        </Folded>
      )}
    </>
  );
}

function Note({ item, label }: { item: Item; label: string }): ReactElement {
  return (
    <label className="setting wide">
      <span className="name">{label}</span>
      <textarea
        rows={item.kind === "comment" ? 8 : 2}
        value={item.text}
        onChange={(event) => change([[item.id, { text: event.target.value }]], {}, group())}
      />
    </label>
  );
}

function BoxPanel({ item, view }: { item: Item; view: View }): ReactElement {
  const flag = (key: "is_folded" | "is_disabled", label: string) => (
    <label className="wide">
      <input
        type="checkbox"
        checked={item[key]}
        onChange={(event) => change([[item.id, { [key]: event.target.checked }]])}
      />
      {label}
    </label>
  );
  return (
    <>
      <h2>{titled(item.kind)}</h2>
      <div className="record">
        <Note item={item} label={item.kind === "comment" ? "Text" : "Caption"} />
        {item.kind === "container" && flag("is_folded", "Folded")}
        {item.kind === "container" && view.format === "alteryx" && flag("is_disabled", "Disabled")}
        <Wiring item={item} view={view} />
      </div>
    </>
  );
}

/** A macro's questions take the place of its free list of values. */
function withQuestions(schema: Schema, questions: Question[]): Schema {
  if (!questions.length) return schema;
  const asked = ({ name, label, kind, choices }: Question): [string, Schema] => {
    const examples = ["check-box", "radio"].includes(kind) ? ["True", "False"] : choices.map((own) => own.value);
    return [
      name,
      {
        type: ["string", "number", "boolean"],
        description: label,
        examples,
        format: kind === "file" ? "path" : undefined,
      },
    ];
  };
  return {
    ...schema,
    properties: { ...schema.properties, values: { properties: Object.fromEntries(questions.map(asked)) } },
  };
}

function ToolPanel({ item, view }: { item: Item; view: View }): ReactElement {
  const { id, look, settings } = item;
  const tool = useDesigner((state) => state.catalogue.tools.find((own) => own.name === item.tool));
  const status = useDesigner((state) => state.status);
  const errors = status?.messages.filter((own) => own.severity === "error" && isAbout(own.node, id)) ?? [];
  const wires = view.wires.filter((wire) => wire.to.id === id);
  const fields = useFields([
    ...wires.map((wire) => wire.from),
    ...look.outputs.slice(0, 1).map(({ name }) => ({ id, anchor: name })),
  ]);
  const inputs = look.inputs.map(({ name }) => {
    const all = wires.flatMap((wire, at) => (wire.to.anchor === name ? (fields[at] ?? []) : []));
    return { name, fields: [...new Map(all.map((own) => [own.name, own])).values()] };
  });
  const form = useMemo(
    () => tool && formOf(withQuestions(tool.schema, look.questions), tool.schema),
    [tool, look.questions],
  );
  const isUnwired = look.inputs.some(({ name, optional }) => !optional && !wires.some(({ to }) => to.anchor === name));
  const test = entriesOf(settings?.test);
  const isOrdering = /^([<>]|between)/.test(String(test.operator)) && isNumber(String(test.value));
  const comparesText =
    isOrdering && inputs[0]?.fields.some(({ name, kind }) => name === test.field && kind.includes("String"));
  /** A new id gets a new panel, where the focus must go back to the control that had it. */
  async function leaveId({ target, relatedTarget }: FocusEvent<HTMLInputElement>) {
    if (target.value === id) return;
    const label = CSS.escape(relatedTarget?.ariaLabel ?? "");
    await rename(id, target.value);
    requestAnimationFrame(() => document.querySelector<HTMLElement>(`#settings [aria-label="${label}"]`)?.focus());
  }
  return (
    <ScopeContext value={{ item, inputs, output: fields[wires.length] ?? [] }}>
      <header className="member">
        <Icon tool={item.tool} />
        <h2>{titled(item.tool)}</h2>
        <input
          aria-label="Id"
          defaultValue={id}
          readOnly={view.format === "alteryx"}
          onKeyDown={(event) => isFinishing(event) && event.currentTarget.blur()}
          data-own-undo
          onBlur={leaveId}
        />
      </header>
      {look.file && <button onClick={() => enter(item)}>Open the macro</button>}
      {look.unread && <p className="notice warning">Its settings stay as they are saved: {look.unread}</p>}
      {status?.waiting.includes(id) && (
        <p className="notice busy">A preview sends no request. Run the workflow to see its rows.</p>
      )}
      {comparesText && (
        <p className="notice warning">The field is text, in which 50 comes after 100. A Select can make it a number.</p>
      )}
      {isUnwired && <Wiring item={item} view={view} />}
      {form && settings && (
        <Control
          form={form}
          label="Settings"
          value={settings}
          onChange={(next) => change([[id, { settings: entriesOf(next) }]], {}, group())}
        />
      )}
      <Folded summary="Wires, note and help">
        {() => (
          <>
            {!isUnwired && <Wiring item={item} view={view} />}
            <Note item={item} label="Note" />
            <p className="wide muted">
              <Prose text={tool?.schema.description} />
            </p>
          </>
        )}
      </Folded>
      {errors.length > 0 && (
        <div className="notice bad errors" role="status">
          {errors.slice(0, 3).map((own, at) => (
            <div key={at}>
              {own.text.split("\n")[0]} <Grants message={own} />
            </div>
          ))}
        </div>
      )}
    </ScopeContext>
  );
}
