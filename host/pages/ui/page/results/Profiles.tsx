// What each field's values are like, over all the rows.

import { useState } from "react";
import type { ReactElement } from "react";

import { useAnswer, useStamp } from "../answers";
import { ask } from "../api";
import type { Field, Profile, Source } from "../api";
import { counted, rounded } from "../words";

/** Each reads a whole column, so more are asked for only on request. */
const AT_ONCE = 24;

export function Profiles({ source, fields }: { source: Source; fields: Field[] }): ReactElement {
  const [first, setFirst] = useState(0);
  const [known, setKnown] = useState<(Profile | null)[]>([]);
  const shown = fields.slice(first, first + AT_ONCE);
  // One at a time, which leaves the browser's other connections free for edits.
  const { failure } = useAnswer([source, first, shown.length], useStamp([source], false), async (path) => {
    setKnown([]);
    for (const at of shown.keys()) {
      const profile = await ask<Profile | null>(path, { profile: { source, column: first + at } });
      setKnown((all) => Object.assign([...all], { [first + at]: profile }));
    }
  });
  return (
    <div className="profiles" tabIndex={0}>
      {failure && <p className="notice bad">{failure}</p>}
      {shown.map((field, at) => (
        <Card key={field.name} field={field} profile={known[first + at]} />
      ))}
      {fields.length > AT_ONCE && (
        <button onClick={() => setFirst(first + AT_ONCE < fields.length ? first + AT_ONCE : 0)}>Other fields</button>
      )}
    </div>
  );
}

function Card({ field, profile }: { field: Field; profile?: Profile | null }): ReactElement {
  const { nulls = 0, empty, distinct, has_more_distinct, range, commonest, bins = [], rows = 1 } = profile ?? {};
  const { all_nulls, all_rows } = profile ?? {};
  const facts = {
    Null: counted(all_nulls ?? nulls),
    [all_nulls === null ? "These are of" : "The rest are of"]:
      rows < (all_rows ?? 0) ? `the first ${counted(rows)} rows` : undefined,
    Empty: empty ? counted(empty) : undefined,
    Distinct: typeof distinct === "number" ? `${has_more_distinct ? "over " : ""}${counted(distinct)}` : undefined,
    Least: range ? rounded(range[0], field.kind) : undefined,
    Greatest: range ? rounded(range[1], field.kind) : undefined,
  };
  return (
    <article aria-label={field.name}>
      <b>{field.name}</b> <small className="muted">{field.type}</small>
      <dl>
        {Object.entries(profile ? facts : {}).map(
          ([name, text]) =>
            text !== undefined && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{text}</dd>
              </div>
            ),
        )}
      </dl>
      {commonest?.map(([text, count]) => (
        <div key={text} className="share" style={{ backgroundSize: `${(100 * count) / rows}% 100%` }}>
          <span>{text}</span>
          {counted(count)}
        </div>
      ))}
      {bins.length > 0 && (
        <div className="bins">
          {bins.map((count, at) => (
            <span key={at} title={counted(count)} style={{ height: `${(100 * count) / Math.max(...bins)}%` }} />
          ))}
        </div>
      )}
    </article>
  );
}
