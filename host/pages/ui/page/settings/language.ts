// Colours, completions and help for formulas. Whether one is right is the engine's to say.

import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { hoverTooltip } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import formulas from "../../../../../docs/formulas.md";
import spatial from "../../../../../docs/spatial.md";
import { now } from "../store";

const KEYWORDS = ["IF", "THEN", "ELSEIF", "ELSE", "ENDIF", "AND", "OR", "NOT", "IN", "True", "False"];

/** The manual's tables of functions have rows such as `| Trim, TrimLeft(s), Length(s) | Notes |`. */
function documented(manual: string): Completion[] {
  const plain = (text: string) =>
    text
      .replace(/\[([^\]]+)\]\([^)]+\)/g, "$1")
      .replace(/[`*]/g, "")
      .trim();
  const rows = manual.slice(manual.indexOf("## Functions")).matchAll(/^\| ([A-Z][^|]*)\|(.*)\|$/gm);
  return [...rows].flatMap(([, calls, notes]) =>
    [...calls.matchAll(/((?:\w+, )*\w+)(\([^)]*\))/g)].flatMap(([, names, parameters]) =>
      names.split(", ").map((label) => ({
        label,
        detail: parameters.replace(/\*([^*]+)\*/g, "[$1]"),
        info: plain(notes) || undefined,
      })),
    ),
  );
}

const BUILT_IN = [formulas, spatial].flatMap(documented);

function functions(): Completion[] {
  const added = now().catalogue.functions.map((own) => ({ label: own.name, detail: `(${own.parameters.join(", ")})` }));
  const all = new Map<string, Completion>([...added, ...BUILT_IN].map((own) => [own.label.toLowerCase(), own]));
  return [...all.values()].map((own) => ({
    ...own,
    type: "function",
    apply: own.label + (own.detail === "()" ? "()" : "("),
  }));
}

export function complete(
  context: CompletionContext,
  fields: { name: string; type: string }[],
): CompletionResult | null {
  const [bracketed, word] = [context.matchBefore(/\[[^[\]]*/), context.matchBefore(/[A-Za-z_]\w*/)];
  const before = context.state.sliceDoc(0, context.pos).replace(/\[[^\]]*\]?|"[^"]*"|'[^']*'/g, "");
  if (/["']/.test(before) || (!bracketed && !word && !context.explicit)) return null;
  const parameters = Object.keys(now().view?.parameters ?? {}).map((name) => ({
    name: `User.${name}`,
    type: "parameter",
  }));
  const end = bracketed && context.state.sliceDoc(context.pos, context.pos + 1) === "]" ? "" : "]";
  const names = [...fields, ...parameters].map(({ name, type }) => {
    return { label: name, detail: type, type: "variable", apply: `${bracketed ? "" : "["}${name}${end}`, boost: 1 };
  });
  if (bracketed)
    return { from: bracketed.from + (/^\[Row[-+]\d+:/i.exec(bracketed.text)?.[0].length ?? 1), options: names };
  const keywords = KEYWORDS.map((label) => ({ label, type: "keyword" }));
  return { from: word?.from ?? context.pos, options: [...names, ...functions(), ...keywords], validFor: /^\w*$/ };
}

const help = hoverTooltip(({ state }, position) => {
  const word = state.wordAt(position);
  const own =
    word && functions().find(({ label }) => label.toLowerCase() === state.sliceDoc(word.from, word.to).toLowerCase());
  if (!word || !own) return null;
  const dom = Object.assign(document.createElement("div"), {
    textContent: `${own.label}${own.detail} ${own.info ?? ""}`,
  });
  return { pos: word.from, end: word.to, create: () => ({ dom }) };
});

const tokens = StreamLanguage.define({
  token(stream) {
    if (stream.match(/\/\/.*|\/\*.*?\*\//)) return "comment";
    if (stream.match(/"[^"]*"?|'[^']*'?/)) return "string";
    if (stream.match(/\[[^\]]*\]?/)) return "variableName";
    if (stream.match(/\d[\w.]*/)) return "number";
    if (!stream.match(/\w+/)) return (stream.next(), null);
    return KEYWORDS.some((own) => own.toLowerCase() === stream.current().toLowerCase()) ? "keyword" : null;
  },
});

const colours = HighlightStyle.define([
  { tag: tags.comment, color: "var(--muted)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.variableName, color: "var(--accent)" },
  { tag: tags.number, color: "var(--warning)" },
  { tag: tags.keyword, fontWeight: "700" },
]);

export const LANGUAGE = [tokens, syntaxHighlighting(colours), help];
