// The controls for one flag, number, text or choice.

import { useId, useState } from "react";
import type { KeyboardEvent, ReactElement } from "react";

import type { Json } from "../api";
import { isNumber } from "../cells";
import { FileDialog } from "../files/FileDialog";
import { useDesigner } from "../store";
import { prose } from "../words";
import { FormulaEditor } from "./FormulaEditor";
import type { Form, FormOf } from "./forms";
import { isFieldHint, useHintedFields } from "./scope";
import type { ControlProps } from "./scope";

export const TYPES =
  "Bool Byte Int16 Int32 Int64 Float Double FixedDecimal(19.2) text V_String(254) V_WString(254) Date Time DateTime".split(
    " ",
  );

/** Whether a key ends some typing: Enter does, and so does saving. */
export const isFinishing = ({ key, ctrlKey, metaKey }: KeyboardEvent): boolean =>
  key === "Enter" || ((ctrlKey || metaKey) && key === "s");

export function Scalar(props: ControlProps): ReactElement {
  const { form, value, onChange, label } = props;
  if (form.kind === "choice") return <Choice {...props} form={form} />;
  if (form.kind === "flag") {
    const off = form.usual ? false : undefined;
    return (
      <label>
        <input
          type="checkbox"
          checked={(value ?? form.usual) === true}
          onChange={(event) => onChange(event.target.checked || off)}
        />
        {label}
      </label>
    );
  }
  if (form.hint === "formula") return <FormulaEditor {...props} />;
  if (form.hint === "path") return <Path {...props} />;
  return <Text {...props} />;
}

function Choice({ form: { choices, usual }, value, onChange, label }: ControlProps<FormOf<"choice">>): ReactElement {
  const position = choices.findIndex((own) => own.value === value);
  const other = position < 0 && value !== undefined && value !== null ? String(value) : undefined;
  return (
    <select
      aria-label={label}
      value={position}
      onChange={(event) => onChange(choices[Number(event.target.value)]?.value)}
    >
      <option value={-1}>{other ?? (usual === undefined ? "" : `(${usual})`)}</option>
      {choices.map((own, at) => (
        <option key={at} value={at} title={prose(own.description)}>
          {String(own.value)}
        </option>
      ))}
    </select>
  );
}

/** What is not a number stays text, and the engine says what is wrong with it. */
function valueOf(text: string, form: Form): Json | undefined {
  const isLoose = form.kind === "text" && form.isLoose && !isFieldHint(form.hint);
  if (text === "") return undefined;
  if (form.kind === "number" && /^-?(\d+\.?\d*|\.\d+)$/.test(text) && Math.abs(Number(text)) < 2 ** 53)
    return Number(text);
  if ((isLoose || form.kind === "number") && isNumber(text)) return Number(text);
  return isLoose && (text === "true" || text === "false") ? text === "true" : text;
}

function Text({ form, value, onChange, label }: ControlProps): ReactElement {
  const [typed, setTyped] = useState("");
  const [list, fields] = [useId(), useHintedFields(form.hint, label)];
  const connections = useDesigner((state) => state.catalogue.connections);
  const text = valueOf(typed, form) === value ? typed : String(value ?? "");
  const suggested =
    form.hint === "connection" ? connections : form.suggestions?.includes("Int32") ? TYPES : form.suggestions;
  const options = isFieldHint(form.hint)
    ? fields
    : (suggested ?? []).map((own) => ({ name: String(own), type: undefined }));
  const shared = {
    "aria-label": label,
    value: text,
    spellCheck: false,
    placeholder: form.usual === undefined ? undefined : String(form.usual),
    onChange({ target }: { target: { value: string } }) {
      setTyped(target.value);
      onChange(valueOf(target.value, form));
    },
  };
  if (form.hint === "sql" || text.includes("\n")) return <textarea rows={4} {...shared} />;
  return (
    <>
      <input
        type={form.hint === "password" ? "password" : "text"}
        autoComplete="off"
        list={options.length ? list : undefined}
        {...shared}
      />
      <datalist id={list}>
        {options.map(({ name, type }) => (
          <option key={name} value={name} label={type} />
        ))}
      </datalist>
    </>
  );
}

/** It is sent once it is whole, so that no file is read for each letter. */
function Path({ value, onChange, label }: ControlProps): ReactElement {
  const [isChoosing, setChoosing] = useState(false);
  const [typed, setTyped] = useState<string>();
  const workflow = useDesigner((state) => state.path);
  function put(path = typed) {
    if (path !== undefined) onChange(path || undefined);
    setTyped(undefined);
    setChoosing(false);
  }
  return (
    <div className="member">
      <input
        aria-label={label}
        spellCheck={false}
        data-own-undo={typed}
        value={typed ?? String(value ?? "")}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={() => typed !== undefined && put()}
        onKeyDown={(event) => isFinishing(event) && put()}
      />
      <button onClick={() => setChoosing(true)}>Browse…</button>
      {isChoosing && (
        <FileDialog title="Choose a file" beside={workflow} onChoose={put} onClose={() => setChoosing(false)} />
      )}
    </div>
  );
}
