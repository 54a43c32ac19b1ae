export const counted = (count: number): string => count.toLocaleString("en");

export const plural = (count: number, noun: string): string => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;

const SHORT = new Set(["id", "json", "xml", "sql", "url", "bom", "csv"]);

/** `group_by` as "Group by". */
export function titled(name: string): string {
  const words = name.split(/[-_]/).map((word) => (SHORT.has(word) ? word.toUpperCase() : word));
  return words.join(" ").replace(/^./, (first) => first.toUpperCase());
}

/** A description without its examples, which are YAML. */
export const prose = (description = ""): string => description.split("```")[0].trim();

export const summary = (description = ""): string =>
  prose(description)
    .replace(/\s+/g, " ")
    .split(/(?<=\.) /)[0];

/** A browser hides control characters, so they are shown as their pictures. */
export const visible = (text: string): string =>
  text.replace(/[^\P{Cc}\n\t]/gu, (own) => (own < " " ? String.fromCharCode(0x2400 + own.charCodeAt(0)) : "�"));

/** A measure without the last of its 17 digits, which are noise. */
export function rounded(text: string, kind: string): string {
  const [whole, fraction] = text.replace("-", "").split(".");
  const isLong = /^(Float|Double)/.test(kind) && fraction?.length > 6 && !fraction.includes("e");
  return isLong ? String(+Number(text).toPrecision(Math.min(Math.max(10, whole.length + 4), 17))) : text;
}
