// What a control can know of the tool that it belongs to.

import { createContext, useContext } from "react";

import type { Field, Item, Json } from "../api";
import type { Form } from "./forms";

export type Scope = {
  item?: Item;
  /** For each input, the fields of its wires. */
  inputs: { name: string; fields: Field[] }[];
  output: Field[];
};

export const ScopeContext = createContext<Scope>({ inputs: [], output: [] });

export type ControlProps<F = Form> = {
  form: F;
  value: Json | undefined;
  /** `undefined` takes the setting away. A list whose members move or go gives their former places. */
  onChange: (value: Json | undefined, places?: number[]) => void;
  label: string;
  /** The field that a formula computes. */
  target?: string;
};

export const isFieldHint = (hint?: string): boolean => hint?.split(":")[0] === "field";

/** `field` is the first input's, and `field:NAME` that input's, or the output's. A label that names an input does too. */
export function useHintedFields(hint = "", label = ""): Field[] {
  const { inputs, output } = useContext(ScopeContext);
  const name = (hint.split(":")[1] ?? label).toLowerCase();
  if (hint === "field:output") return output;
  return (inputs.find((own) => own.name.toLowerCase() === name) ?? inputs[0])?.fields ?? [];
}
