// Reading files. `FileReader` turns bytes into text, and honours a byte-order mark.

/** @typedef {{ text: string, bytes?: Uint8Array }} Content */

/** @type {(blob: Blob) => Promise<string>} */
export const textOf = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(/** @type {string} */ (reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(blob);
  });

/** @type {(blob: Blob) => Promise<Content>} */
export const bytesOf = async (blob) => ({ text: "", bytes: new Uint8Array(await blob.arrayBuffer()) });

/**
 * A file's text, and its bytes where they are not that same text. Reading costs more than verifying, so an
 * ASCII file is read once: it alone has a character for each byte and none replaced.
 * @param {Blob} blob
 * @returns {Promise<Content>}
 */
export async function contentOf(blob) {
  const text = await textOf(blob);
  return text.length === blob.size && !text.includes("\ufffd") ? { text } : { ...(await bytesOf(blob)), text };
}
