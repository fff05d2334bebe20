// The page's end of the worker that reads files.

/**
 * @param {() => void} onFailure
 * @returns {import("./reader-types.js").Read}
 */
export function startReader(onFailure) {
  // From text, because the single file has no other file to load.
  const worker = new Worker(URL.createObjectURL(new Blob([READER_WORKER], { type: "text/javascript" })));
  const waiting = new Map();
  let id = 0;
  worker.onerror = onFailure;
  worker.onmessage = ({ data }) => {
    waiting.get(data.id)(data.content);
    waiting.delete(data.id);
  };
  return (source, needsText) =>
    new Promise((resolve) => {
      waiting.set(++id, resolve);
      worker.postMessage({ id, source, needsText });
    });
}
