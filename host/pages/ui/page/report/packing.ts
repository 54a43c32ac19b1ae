/** The text that an element holds gzipped, in Base64. */
export function unpack(element: Element): Promise<string> {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}
