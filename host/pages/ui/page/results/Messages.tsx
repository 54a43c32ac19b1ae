import { useState } from "react";
import type { ReactElement, ReactNode } from "react";

import { useAnswer, useStamp } from "../answers";
import { ask } from "../api";
import type { Message } from "../api";
import { act, isAbout, now, useDesigner } from "../store";
import { counted, visible } from "../words";

const TONES = { error: "bad", warning: "warning", conversion: "warning", info: "plain" };
const PAGE = 500;

/** Any tool can ask, so the button says exactly what would be granted. */
export function Grants({ message: { grant } }: { message: Message }): ReactNode {
  const verb = grant && { read: "reading under", write: "writing under", reach: "requests to" }[grant.to];
  return (
    grant && (
      <button onClick={() => act({ grant })}>
        Allow {verb} {grant.what}
      </button>
    )
  );
}

export function useMessages(): Message[] {
  const status = useDesigner((state) => state.status);
  const hasMore = !!status?.has_more_messages;
  const { value } = useAnswer(hasMore, useStamp([], false), async (path) =>
    hasMore ? ask<Message[]>(path, "messages") : undefined,
  );
  return value ?? status?.messages ?? [];
}

/** Those of one tool or, with no `id`, of all. The worst come first. */
export function Messages({ id, onFollow }: { id?: string; onFollow: (message: Message) => void }): ReactElement {
  const [most, setMost] = useState(PAGE);
  const rank = (message: Message) => Object.keys(TONES).indexOf(message.severity);
  const all = useMessages()
    .filter((own) => !id || isAbout(own.node, id))
    .sort((a, b) => rank(a) - rank(b));
  return (
    <ul className="messages" tabIndex={0} aria-label="Messages">
      {all.slice(0, most).map((own, at) => (
        <li key={at}>
          <span className={`badge ${TONES[own.severity]}`}>{own.severity}</span>
          <span>
            {own.node && (
              <button className="source" onClick={() => onFollow(own)}>
                {own.tool && now().view?.format === "alteryx" ? `${own.tool} ${own.node}` : own.node}
                {own.row !== null && `, row ${counted(own.row)}`}
              </button>
            )}
            {visible(own.text)} <Grants message={own} />
          </span>
        </li>
      ))}
      {all.length > most && (
        <li>
          <button onClick={() => setMost(most + PAGE)}>More</button>
        </li>
      )}
      {!all.length && <li className="muted">None.</li>}
    </ul>
  );
}
