// Asking about results, again whenever they may have changed.

import { useEffect, useRef, useState } from "react";

import { ask, reasonOf } from "./api";
import type { End, Field } from "./api";
import { useDesigner } from "./store";

type Answer<T> = { value?: T; failure?: string };

/** A new `key` is asked for at once, and a new `stamp` once the last answer is in. The last answer stays meanwhile. */
export function useAnswer<T>(key: unknown, stamp: string, fetch: (path: string) => Promise<T>): Answer<T> {
  const path = useDesigner((state) => state.path);
  const [answer, setAnswer] = useState<Answer<T>>({});
  const asking = useRef({ key: "", isBusy: false, isStale: false });
  const text = JSON.stringify([path, key]);
  useEffect(() => {
    if (asking.current.key !== text) asking.current = { key: text, isBusy: false, isStale: false };
    const own = asking.current;
    own.isStale = true;
    async function work() {
      for (own.isBusy = true; own.isStale && own === asking.current;) {
        own.isStale = false;
        const failed = (error: unknown) => ({ failure: reasonOf(error) });
        const next = await fetch(path).then((value) => ({ value }), failed);
        if (own === asking.current) setAnswer(next);
      }
      own.isBusy = false;
    }
    if (!own.isBusy) work();
  }, [text, stamp]);
  return answer;
}

/** It changes whenever these outputs' fields may have or, with `followsRows`, their rows. */
export const useStamp = (ends: End[], followsRows: boolean): string =>
  useDesigner(({ status }) => {
    const counts = ends.map(({ id, anchor }) => status?.counts[id]?.[anchor] ?? null);
    return JSON.stringify([status?.results, status?.activity, counts.map((own) => (followsRows ? own : own === null))]);
  });

/** Each output's fields. They are kept while a preview has not found them again. */
export function useFields(ends: End[]): (Field[] | undefined)[] {
  const known = useRef(new Map<string, Field[]>());
  const isBusy = useDesigner((state) => !!state.status?.activity);
  const keyOf = (end: End) => JSON.stringify([end.id, end.anchor]);
  useAnswer(ends, useStamp(ends, false), (path) => {
    async function learn(end: End) {
      const fields = await ask<Field[] | null>(path, { fields: end });
      if (fields && JSON.stringify(fields) !== JSON.stringify(known.current.get(keyOf(end))))
        known.current.set(keyOf(end), fields);
      else if (!fields && !isBusy) known.current.delete(keyOf(end));
    }
    return Promise.all(ends.map(learn));
  });
  return ends.map((end) => known.current.get(keyOf(end)));
}
