import { useState } from "react";
import type { FormEvent, ReactElement } from "react";

import { post, reasonOf } from "../api";
import { Dialog } from "../Dialog";
import { act, closeDialog, now } from "../store";

type Published = { address: string; files: string[] };

export function Publish(): ReactElement {
  const [outcome, setOutcome] = useState<{ isBusy?: boolean; failure?: string; published?: Published }>({});
  const { path, isServed, server } = now();
  async function publish(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.currentTarget));
    setOutcome({ isBusy: true });
    try {
      if (!(await act({ save: { leaves_gaps: false } }))) throw new Error(now().failure);
      setOutcome({ published: await post<Published>("publish", {}, JSON.stringify({ path, ...given })) });
    } catch (error) {
      setOutcome({ failure: reasonOf(error) });
    }
  }
  const box = (label: string, name: string, more = {}) => (
    <label className="setting wide">
      <span className="name">{label}</span>
      <input name={name} {...more} />
    </label>
  );
  const { isBusy, failure, published } = outcome;
  return (
    <Dialog title="Publish" onClose={closeDialog}>
      {published ? (
        <p className="notice good">
          <a href={published.address} target="_blank" rel="noreferrer">
            It is published
          </a>
          , with {published.files.join(", ")}.
        </p>
      ) : (
        <form className="publishing" onSubmit={publish}>
          <p className="muted">
            The workflow is saved, and goes to the server with the files beside it that it names. If it is there
            already, this becomes the version that runs.
          </p>
          {!isServed && (
            <>
              {box("Server", "server", { defaultValue: server, type: "url", required: true })}
              {box("Key", "key", { placeholder: "Or SLUICEBOX_KEY", autoComplete: "username" })}
              {box("Secret", "secret", { placeholder: "Or SLUICEBOX_SECRET", type: "password" })}
            </>
          )}
          {box("What has changed", "comments")}
          {failure && <p className="notice bad">{failure}</p>}
          <button className="primary" disabled={isBusy}>
            {isBusy ? "Publishing…" : "Save and publish"}
          </button>
        </form>
      )}
    </Dialog>
  );
}
