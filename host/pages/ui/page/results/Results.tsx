// The rows, profiles, shapes and messages of what is selected.

import { useMemo, useState } from "react";
import type { KeyboardEvent, ReactElement } from "react";

import { useFields } from "../answers";
import { ask } from "../api";
import type { End, Item, Message, Page, Source, Status, View } from "../api";
import { isAbout, now, reveal, set, useDesigner, useOnlySelected } from "../store";
import { counted, plural } from "../words";
import { Grid } from "./Grid";
import { Messages, useMessages } from "./Messages";
import { Profiles } from "./Profiles";
import { ShapeMap } from "./ShapeMap";

type Tab = "Rows" | "Profile" | "Map" | "Messages";
type Sought = { id: string; row: number };

/** A tool's outputs, any other rows that it shows, and then the outputs that feed it. */
function endsOf({ id, look }: Item, { wires }: View, status?: Status): { label: string; end: End }[] {
  const names = new Set([...look.outputs.map(({ name }) => name), ...Object.keys(status?.counts[id] ?? {})]);
  const outputs = [...names].map((name) => ({ label: name, end: { id, anchor: name } }));
  const inputs = wires.filter(({ to }) => to.id === id).map(({ from, to }) => ({ label: `→ ${to.anchor}`, end: from }));
  return [...outputs, ...inputs.slice(0, 8)];
}

export function Results({ view }: { view: View }): ReactElement {
  const [item, shown, status] = [
    useOnlySelected(),
    useDesigner((state) => state.shown),
    useDesigner((state) => state.status),
  ];
  const [chosenTab, setTab] = useState<Tab>(now().isReport && item ? "Messages" : "Rows");
  const [sought, setSought] = useState<Sought>();
  const ends = item ? endsOf(item, view, status) : [];
  const rowsOf = ({ id, anchor }: End) => status?.counts[id]?.[anchor];
  const problems =
    status?.messages.filter((own) => own.severity !== "info" && (!item || isAbout(own.node, item.id))) ?? [];
  // A tool that has failed has no rows of its own, and what comes in is then the most use.
  const hasFailed = problems.some((own) => own.severity === "error");
  const usual = (hasFailed && ends.find(({ end }) => end.id !== item?.id)) || ends[0];
  const end = (ends.find((own) => own.end.id === shown?.id && own.end.anchor === shown.anchor) ?? usual)?.end;
  const [fields] = useFields(end ? [end] : []);
  const shapes = fields?.findLastIndex((field) => field.kind === "SpatialObj") ?? -1;
  const tabs: Tab[] = end ? ["Rows", "Profile", ...(shapes >= 0 ? ["Map" as const] : []), "Messages"] : ["Messages"];
  const tab = tabs.includes(chosenTab) ? chosenTab : tabs[0];

  /** A message counts the rows that come into its tool, if any do. */
  async function follow({ node, row }: Message) {
    const own = view.items.find(({ id }) => isAbout(node, id));
    if (!own) return;
    reveal(own.id);
    if (row === null || node !== own.id) return;
    const [input, output] = [view.wires.find(({ to }) => to.id === own.id)?.from, endsOf(own, view)[0]?.end];
    // A report has only some rows, and may have kept this one as it left the tool.
    for (const place of [input, keepsRows(own.id) ? output : undefined].filter((end) => !!end)) {
      const position = now().isReport ? await ask<number | null>("", { locate: { ...place, row } }) : row - 1;
      if (position === null) continue;
      set({ shown: place });
      setTab("Rows");
      return setSought({ id: place.id, row: position });
    }
  }

  /** Whether a tool's rows have the numbers that they came in with. */
  function keepsRows(id: string): boolean {
    const [inputs, counts] = [view.wires.filter(({ to }) => to.id === id), Object.values(status?.counts[id] ?? {})];
    return inputs.length < 2 && counts.length === 1 && inputs.every(({ from }) => rowsOf(from) === counts[0]);
  }

  return (
    <section id="results" aria-label="Results">
      <div className="bar">
        {ends.map((own, at) => (
          <button key={at} className="anchor" aria-pressed={own.end === end} onClick={() => set({ shown: own.end })}>
            {own.label} <b>{counted(rowsOf(own.end) ?? NaN).replace("NaN", "")}</b>
          </button>
        ))}
        <span className="spacer" />
        {tabs.map((name) => (
          <button key={name} className="tab" aria-pressed={name === tab} onClick={() => setTab(name)}>
            {name}
            {name === "Messages" && problems.length > 0 && (
              <span className={`badge ${hasFailed ? "bad" : "warning"}`}>{problems.length}</span>
            )}
          </button>
        ))}
      </div>
      {tab === "Messages" ? (
        <Messages id={item?.id} onFollow={follow} />
      ) : fields ? (
        <Table
          key={JSON.stringify([end, sought])}
          {...{ end, fields, tab, shapes }}
          keepsRows={keepsRows(end.id)}
          sought={sought?.id === end.id ? sought : undefined}
        />
      ) : (
        <p className="muted empty">{status?.activity ? "Working…" : "No rows reach this yet. See the messages."}</p>
      )}
    </section>
  );
}

type TableProps = {
  end: End;
  fields: NonNullable<ReturnType<typeof useFields>[0]>;
  tab: Tab;
  shapes: number;
  keepsRows: boolean;
  sought?: { row: number };
};

function Table({ end, fields, tab, shapes, keepsRows, sought: asked }: TableProps): ReactElement {
  const [choices, choose] = useState<Omit<Source, keyof End>>({});
  const [page, setPage] = useState<Pick<Page, "total" | "note"> | null>();
  const messages = useMessages();
  const failures = useMemo(() => {
    const own = messages.filter(({ node, severity }) => keepsRows && node === end.id && severity === "conversion");
    return Map.groupBy(own, ({ row }) => row);
  }, [messages, keepsRows]);
  const [sought, setSought] = useState(asked);
  const order = choices.order?.filter(([name]) => fields.some((field) => field.name === name)) ?? [];
  const source = { ...end, ...choices, order };
  /** Ascending, then descending, then not at all. */
  function sort(name: string, keepsOthers: boolean) {
    const descends = order.find(([field]) => field === name)?.[1];
    const others = order.filter(([field]) => keepsOthers && field !== name);
    choose({ ...choices, order: descends ? others : [...others, [name, descends === false]] });
  }
  const onEnter = (take: (text: string) => void) => (event: KeyboardEvent<HTMLInputElement>) =>
    event.key === "Enter" && take(event.currentTarget.value);
  const box = (key: "search" | "filter", label: string, placeholder: string) => (
    <input
      type="search"
      aria-label={label}
      placeholder={placeholder}
      onKeyDown={onEnter((text) => choose({ ...choices, [key]: text }))}
      onChange={(event) => event.target.value || choose({ ...choices, [key]: "" })}
    />
  );
  return (
    <>
      <div className="bar narrowing" hidden={now().isReport && tab === "Profile"}>
        {box("search", "Search the rows", "Search")}
        {box("filter", "Filter the rows", "Filter, as in [amount] > 100")}
        <input
          aria-label="Go to row"
          placeholder="Go to row"
          inputMode="numeric"
          onKeyDown={onEnter((text) => setSought({ row: Number(text.replace(/\D/g, "")) - 1 }))}
        />
        <output className="muted">
          {tab === "Rows" && page && `${page.note ?? plural(page.total, "row")}, `}
          {plural(fields.length, "field")}
        </output>
      </div>
      {tab === "Rows" && <Grid {...{ source, fields, failures, sought }} onSort={sort} onPage={setPage} />}
      {tab === "Profile" && <Profiles {...{ source, fields }} />}
      {tab === "Map" && <ShapeMap source={source} column={shapes} />}
    </>
  );
}
