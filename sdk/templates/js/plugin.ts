// The plugin. Every tool that this module exports is in it. Rename it plugin.js to write plain JavaScript.

import { defineTool, field, read } from "sluicebox";
import * as z from "zod";

export const MyTool = defineTool({
  name: "my-tool",
  description: "Counts the words in a field.",
  settings: z.object({
    field: z.string().meta({ format: "field" }).describe("The field that holds the text."),
  }),
  plan(settings, plan) {
    plan.output(plan.input().mapRows([read.text(settings.field)], field("words", "Int64"), countWords));
  },
});

function countWords(text: string | null): number | null {
  return text === null ? null : (text.match(/\S+/g)?.length ?? 0);
}
