// How the palette groups the built-in tools, and their icons.

import type { ReactElement } from "react";

export const FAMILIES = Object.entries({
  "In and out": "input output text-input browse directory date-time-now",
  Prepare: `select filter formula sort unique sample cleanse record-id multi-row-formula multi-field-formula auto-field
    generate-rows impute rank tile select-records random-sample multi-field-binning create-samples oversample-field`,
  Join: "join union append-fields find-replace join-multiple make-group",
  Transform: "summarize cross-tab transpose running-total count-records weighted-average arrange make-columns",
  Parse: "text-to-columns date-time regex json-parse json-build xml-parse",
  Spatial: `create-points spatial-match find-nearest distance buffer trade-area spatial-info spatial-process poly-build
    poly-split make-grid generalize smooth`,
  Predictive: `linear-regression logistic-regression decision-tree forest-model boosted-model score model-comparison
    k-centroids append-cluster principal-components pearson-correlation association-analysis field-summary`,
  Developer: `macro macro-input macro-output container download dynamic-input dynamic-rename dynamic-replace dynamic-select
    field-info message test expect-equal block-until-done detour detour-end blob-input blob-output blob-convert`,
  Plugins: "",
}).map(([name, tools]) => ({ name, tools: tools.split(/\s+/) }));

export function familyOf(tool: string): number {
  const position = FAMILIES.findIndex((family) => family.tools.includes(tool));
  return position < 0 ? FAMILIES.length - 1 : position;
}

const PATHS = new Map(
  Object.entries({
    input: "M6 3h8l4 4v14H6zM9 14h7m-3-3 3 3-3 3",
    output: "M4 15v5h16v-5M12 4v11m-4-4 4 4 4-4",
    "text-input": "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
    browse: "M2 12q10-13 20 0-10 13-20 0M12 9.5a2.5 2.5 0 1 0 .01 0",
    select: "m4 7 2 2 3-4M4 16l2 2 3-4M12 7h8M12 16h8",
    filter: "M4 5h16l-6 8v6l-4-2v-4z",
    formula: "M12 4c-5-1-2 16-7 16M5 10h7m2 2 6 7m0-7-6 7",
    sort: "M7 4v16m-3-3 3 3 3-3M13 6h3m-3 5h5m-5 5h8",
    unique: "m12 4 2.5 5.5 5.5.5-4 4 1 6-5-3-5 3 1-6-4-4 5.5-.5z",
    sample: "M4 5h16M4 10h16M4 15h2m5 0h2m5 0h2M4 20h2m5 0h2m5 0h2",
    join: "M9 6a6 6 0 1 0 .01 0M15 6a6 6 0 1 0 .01 0",
    union: "M6 4v9a6 6 0 0 0 12 0V4",
    summarize: "M18 5H6l7 7-7 7h12",
    "cross-tab": "M4 4h16v16H4zM4 9h16M9 4v16",
    transpose: "M6 20V10a4 4 0 0 1 4-4h10m-3-3 3 3-3 3M3 17l3 3 3-3",
    macro: "M4 4h16v16H4zM12 8v8m-4-4h8",
  }),
);

/** A tool with no picture has its initials. */
export function Icon({ tool }: { tool: string }): ReactElement {
  const [path, words] = [PATHS.get(tool), tool.match(/[A-Z]?[a-z]+/g) ?? ["?"]];
  const initials = words.length > 1 ? (words[0][0] + words[1][0]).toUpperCase() : words[0].slice(0, 2);
  return (
    <span className={`icon family-${familyOf(tool)}`} aria-hidden>
      {path ? (
        <svg viewBox="0 0 24 24">
          <path d={path} />
        </svg>
      ) : (
        initials
      )}
    </span>
  );
}
