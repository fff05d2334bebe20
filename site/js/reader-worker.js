// Reads files off the page's own thread. `FileReader` turns bytes into text, and honours a byte-order mark.

/** @typedef {import("./reader-types.js").Content} Content */

const encoder = new TextEncoder();

/** @type {(blob: Blob) => Promise<string>} */
const textOf = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(/** @type {string} */ (reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(blob);
  });

/** @type {(blob: Blob, needsText: boolean) => Promise<Content>} */
async function contentOf(blob, needsText) {
  const text = needsText ? await textOf(blob) : "";
  // A second read costs as much as half a verification. With a character for each byte and none replaced, the
  // file is ASCII, and its text is its bytes.
  const isOwnBytes = text.length === blob.size && !text.includes("\ufffd");
  return { text: encoder.encode(text), bytes: isOwnBytes ? undefined : new Uint8Array(await blob.arrayBuffer()) };
}

/** @param {MessageEvent<import("./reader-types.js").Job>} event */
self.onmessage = async ({ data: { id, source, needsText } }) => {
  const content = await contentOf(source instanceof Blob ? source : new Blob([source]), needsText).catch(() => {});
  self.postMessage({ id, content }, { transfer: [content?.text.buffer ?? [], content?.bytes?.buffer ?? []].flat() });
};
