import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { standardKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import type { Diagnostic } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { useContext, useEffect, useRef } from "react";
import type { ReactElement } from "react";

import { useAnswer, useStamp } from "../answers";
import { askRows } from "../api";
import type { End, Message } from "../api";
import { useDesigner } from "../store";
import { LANGUAGE, complete } from "./language";
import { ScopeContext } from "./scope";
import type { ControlProps } from "./scope";

/** An error quotes its line, which tells the formula that it is about from the tool's others. */
function diagnose(text: Text, message: Message): Diagnostic[] {
  const [, cause, number, column, excerpt] = /^(.*) \(line (\d+), column (\d+)\)\n {4}(.*)/.exec(message.text) ?? [];
  const line = Number(number) <= text.lines ? text.line(Number(number)) : undefined;
  if (!line?.text.includes(excerpt.replace(/^(…|\.\.\.)|(…|\.\.\.)$/g, "").trim())) return [];
  const from = Math.min(line.from + Number(column) - 1, line.to);
  const length = /^(\[[^\]]*\]|\w+|.?)/.exec(text.sliceString(from, line.to))?.[0].length ?? 0;
  return [{ from, to: from + length, severity: "error", message: cause }];
}

export function FormulaEditor({ value, onChange, label, target }: ControlProps): ReactElement {
  const { item, inputs, output } = useContext(ScopeContext);
  const [text, parent, editor] = [String(value ?? ""), useRef<HTMLDivElement>(null), useRef<EditorView>(null)];
  const fields = [...new Map([...output, ...(inputs[0]?.fields ?? [])].map((own) => [own.name, own])).values()];
  const latest = useRef({ text, onChange, fields });
  latest.current = { text, onChange, fields };
  useEffect(() => {
    const extensions = [
      LANGUAGE,
      bracketMatching(),
      autocompletion({ override: [(context) => complete(context, latest.current.fields)] }),
      keymap.of([{ key: "Tab", run: acceptCompletion }, ...standardKeymap]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of(({ transactions, docChanged, state }) => {
        const isTyped = docChanged && !transactions.some((own) => own.isUserEvent("outside"));
        if (isTyped) latest.current.onChange(state.doc.toString() || undefined);
      }),
    ];
    const own = (editor.current = new EditorView({ doc: text, extensions, parent: parent.current ?? undefined }));
    return () => own.destroy();
  }, []);
  useEffect(() => {
    const own = editor.current;
    if (!own || own.state.doc.eq(own.state.toText(text))) return;
    own.dispatch({ changes: { from: 0, to: own.state.doc.length, insert: text }, userEvent: "outside" });
  }, [text]);
  const messages = useDesigner((state) => state.status?.messages);
  useEffect(() => {
    const own = editor.current;
    const errors = messages?.filter(({ node, severity }) => node === item?.id && severity === "error") ?? [];
    own?.dispatch(
      setDiagnostics(
        own.state,
        errors.flatMap((message) => diagnose(own.state.doc, message)),
      ),
    );
  }, [messages]);
  const column = output.findIndex((own) => own.name === target);
  return (
    <>
      <div className="formula" ref={parent} />
      {item && column >= 0 && <Values end={{ id: item.id, anchor: item.look.outputs[0].name }} column={column} />}
    </>
  );
}

function Values({ end, column }: { end: End; column: number }): ReactElement {
  const { value } = useAnswer([end, column], useStamp([end], false), (path) =>
    askRows(path, end, [0, 4], [column, column + 1]),
  );
  return <output className="muted">= {value?.rows.map((row) => row[1] ?? "null").join("  ·  ")}</output>;
}
