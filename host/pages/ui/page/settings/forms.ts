// A tool's JSON Schema, reduced to the few forms that have a control.

import type { Entries, Json, Schema } from "../api";

export type Choice = { value: Json; description?: string };
export type Property = { name: string; form: Form; isRequired: boolean };
type Shape =
  | { kind: "flag" }
  /** With `isLoose`, any scalar will do. */
  | { kind: "text"; isLoose?: boolean }
  | { kind: "number" }
  | { kind: "choice"; choices: Choice[] }
  | { kind: "list"; of: () => Form }
  | { kind: "map"; of: () => Form }
  /** With `isShort`, one text stands for all its required texts. */
  | { kind: "record"; properties: () => Property[]; isShort?: boolean }
  | { kind: "either"; forms: Form[] };
export type Form = Shape & { hint?: string; description?: string; suggestions?: Json[]; usual?: Json };
export type FormOf<Kind> = Form & { kind: Kind };

const SCALARS = ["string", "number", "integer", "boolean"];
const ANYTHING: Schema = { anyOf: [{ type: SCALARS }, { type: "array" }, { type: "object" }] };

/** With its reference followed, and all its parts as one. */
function whole(schema: Schema, root: Schema): Schema {
  const { $ref, allOf = [], ...own } = schema;
  const target = $ref === "#" ? root : root.$defs?.[$ref?.split("/").at(-1) ?? ""];
  return [...(target ? [target] : []), ...allOf]
    .map((part) => whole(part, root))
    .reduceRight((all, part) => {
      const properties = part.properties && { ...part.properties, ...all.properties };
      return {
        ...part,
        ...all,
        ...(properties && { properties, required: [...(part.required ?? []), ...(all.required ?? [])] }),
      };
    }, own as Schema);
}

/** A list, and a record that has a short form, pass their hint on to their texts. */
export function formOf(given: Schema | boolean | undefined, root: Schema, inherited?: string): Form {
  const schema = whole(typeof given === "object" ? given : {}, root);
  const hint = schema.contentMediaType === "application/sql" ? "sql" : (schema.format ?? inherited);
  const notes = {
    hint,
    description: schema.description,
    suggestions: schema.examples,
    usual: schema.default ?? undefined,
  };
  const [types, variants] = [[schema.type ?? []].flat().filter((own) => own !== "null"), schema.anyOf ?? schema.oneOf];
  const values = "const" in schema ? [schema.const ?? null] : schema.enum;
  const shape = (): Form => {
    if (schema.properties) return { kind: "record", properties: () => propertiesOf(schema, root, hint) };
    if (variants) return either(variants.filter((own) => own.type !== "null").map((own) => formOf(own, root, hint)));
    if (values) return { kind: "choice", choices: values.filter((own) => own !== null).map((value) => ({ value })) };
    if (!types.length) return formOf(ANYTHING, root, hint);
    if (types.length > 1 && types.includes("string") && types.every((own) => SCALARS.includes(own))) {
      return { kind: "text", isLoose: true };
    }
    if (types.length > 1) return either(types.map((type) => formOf({ ...schema, type }, root, hint)));
    if (types[0] === "array") return { kind: "list", of: () => formOf(schema.items, root, hint) };
    if (types[0] === "object") {
      if (schema.additionalProperties === false) return { kind: "record", properties: () => [] };
      return { kind: "map", of: () => formOf(schema.additionalProperties, root) };
    }
    // A flag that may be null has a default that depends on other things.
    if (types[0] === "boolean" && schema.type?.includes("null"))
      return { kind: "choice", choices: [{ value: true }, { value: false }] };
    return { kind: types[0] === "boolean" ? "flag" : types[0] === "string" ? "text" : "number" };
  };
  return { ...shape(), ...Object.fromEntries(Object.entries(notes).filter(([, note]) => note !== undefined)) };
}

function propertiesOf(schema: Schema, root: Schema, hint?: string): Property[] {
  const others = (schema.anyOf ?? schema.oneOf ?? []).map((own) => whole(own, root).properties);
  const all: Record<string, Schema> = Object.assign({}, schema.properties, ...others);
  const property = ([name, own]: [string, Schema]) => {
    const form = formOf(own, root, name === "type" ? undefined : hint);
    return { name, form, isRequired: !!schema.required?.includes(name) };
  };
  return Object.entries(all).map(property);
}

function either(all: Form[]): Form {
  if (all.length === 1) return all[0];
  const described = (own: FormOf<"choice">) =>
    own.choices.map((choice) => ({ description: own.description, ...choice }));
  const flat = all.flatMap((own) => (own.kind === "either" ? own.forms : own));
  const choices = flat.flatMap((own) => (own.kind === "choice" ? described(own) : []));
  const forms = flat.filter((own) => own.kind !== "choice");
  const [first, second] = forms;
  if (!first) return { kind: "choice", choices };
  if (forms.length === 1 && first.kind === "text") return { ...first, suggestions: choices.map((own) => own.value) };
  if (!choices.length && forms.every((own) => own.kind === "text" || own.kind === "number"))
    return { kind: "text", isLoose: true };
  if (!choices.length && forms.length === 2 && first.kind === "text" && second.kind === "record") {
    if (second.properties().length > 1) return { ...second, isShort: true };
  }
  const words = choices.map(({ value, description }): Form => ({ kind: "choice", choices: [{ value }], description }));
  return { kind: "either", forms: [...words, ...forms] };
}

export const entriesOf = (value?: Json): Entries => (isEntries(value) ? value : {});

export const isEntries = (value: Json | undefined): value is Entries =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Whether a control of this form can show the value. */
export function fits(form: Form, value: Json): boolean {
  switch (form.kind) {
    case "flag":
      return typeof value === "boolean";
    case "number":
      return typeof value === "number";
    case "text":
      return form.isLoose ? typeof value !== "object" : typeof value === "string";
    case "choice":
      return form.choices.some((own) => own.value === value);
    case "list":
      return Array.isArray(value);
    case "map":
      return isEntries(value);
    case "record": {
      const names = form.properties().map((own) => own.name);
      return isEntries(value)
        ? Object.keys(value).every((key) => names.includes(key))
        : !!form.isShort && typeof value === "string";
    }
    case "either":
      return form.forms.some((own) => fits(own, value));
  }
}

/** What a new one starts as. */
export function blank(form: Form): Json {
  switch (form.kind) {
    case "flag":
      return false;
    case "number":
      return 1;
    case "text":
      return "";
    case "choice":
      return form.choices[0]?.value ?? null;
    case "list":
      return [];
    case "map":
      return {};
    case "record": {
      const required = form.properties().filter((own) => own.isRequired);
      return form.isShort ? "" : Object.fromEntries(required.map((own) => [own.name, blank(own.form)]));
    }
    case "either":
      return blank(form.forms[0]);
  }
}

/** Without the key, if there is no value. The other keys keep their order. */
export const withEntry = (entries: Entries, key: string, value: Json | undefined): Entries =>
  Object.fromEntries(Object.entries({ ...entries, [key]: value }).filter(([, own]) => own !== undefined));

export function moved<T>(list: T[], from: number, to: number): T[] {
  return list.toSpliced(from, 1).toSpliced(Math.max(to, 0), 0, list[from]);
}
