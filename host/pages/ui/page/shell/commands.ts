// What the toolbar and the keyboard can do.

import { copied, paste } from "../canvas/clipboard";
import { addBox, remove } from "../canvas/edits";
import { act, edit, now, open, select, set } from "../store";

/** A plain letter counts only where no text is being typed, and so does a key that `yields` to it. */
type Command = { name: string; keys: string[]; run: () => unknown; yields?: boolean };

const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();

export const save = (): unknown =>
  now().view?.gaps.length ? set({ dialog: "gaps" }) : act({ save: { leaves_gaps: false } });

export const back = (): unknown => now().trail.length && open(now().trail.at(-1) ?? "", now().trail.slice(0, -1));

export const arrange = (): unknown => edit(() => ({ arrange: true }));

export const COMMANDS: Command[] = [
  { name: "Add a tool after the selected one", keys: ["A", "Ctrl+K"], run: () => focus("#palette") },
  {
    name: "Go to the settings",
    keys: ["E"],
    run: () => focus("#settings > :not(header) :is(input, select, textarea, button, .cm-content)"),
  },
  { name: "Go to the rows", keys: ["R"], run: () => focus(".grid, #results button") },
  {
    name: "Go to the canvas",
    keys: ["Escape"],
    run: () => (focus("#canvas"), focus("#canvas .react-flow__node.selected")),
  },
  { name: "Find on the canvas", keys: ["Ctrl+F", "/"], run: () => set({ dialog: "find" }) },
  {
    name: "Select all",
    keys: ["Ctrl+A"],
    yields: true,
    run: () => select(now().view?.items.map((item) => item.id) ?? []),
  },
  { name: "Put in a container", keys: ["G"], run: () => addBox("container") },
  { name: "Add a comment", keys: ["C"], run: () => addBox("comment") },
  { name: "Lay out", keys: ["L"], run: arrange },
  { name: "Leave the macro", keys: ["U"], run: back },
  { name: "Undo", keys: ["Ctrl+Z"], run: () => act("undo") },
  { name: "Redo", keys: ["Ctrl+Y", "Ctrl+Shift+Z"], run: () => act("redo") },
  { name: "Open", keys: ["Ctrl+O"], run: () => set({ dialog: "files" }) },
  { name: "Save", keys: ["Ctrl+S"], run: save },
  { name: "Run", keys: ["Ctrl+Enter"], run: () => act("run") },
  { name: "Show these keys", keys: ["?"], run: () => set({ dialog: "keys" }) },
];

const isIn = (selector: string) => !!document.activeElement?.closest(selector);
const isTyping = () => isIn("input:not([type=checkbox]), textarea, select, .cm-editor");
const isOnCanvas = () => !!now().view && !isTyping() && !isIn("#results, dialog");

addEventListener("keydown", (event) => {
  const isHeld = event.ctrlKey || event.metaKey;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const chord = isHeld ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${key}` : key;
  const command = COMMANDS.find((own) => own.keys.includes(chord));
  if (!command || event.altKey || event.defaultPrevented || !now().view || isIn("dialog")) return;
  if ((chord.length === 1 || command.yields) && isTyping()) return;
  if (chord === "Escape" && isIn("#canvas")) return;
  // What is typed there is no part of the workflow yet.
  if (["Undo", "Redo"].includes(command.name) && isIn("[data-own-undo], #results input, #palette")) return;
  event.preventDefault();
  command.run();
});

for (const kind of ["copy", "cut"] as const) {
  document.addEventListener(kind, (event) => {
    const text = isOnCanvas() && !getSelection()?.toString() && copied();
    if (!text) return;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
    if (kind === "cut") remove(now().selected);
  });
}

document.addEventListener("paste", (event) => isOnCanvas() && paste(event.clipboardData?.getData("text/plain") ?? ""));
