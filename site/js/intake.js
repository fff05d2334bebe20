// Every way in for a proof. What comes before the WebAssembly is ready waits here.
import { element, nextTask } from "./host.js";

/**
 * @typedef {{ name: string, blob: Blob, inFolder: boolean }} Incoming
 * @typedef {Incoming[] | Promise<Incoming[]> | string} Input Files, files that are being listed, or an address.
 * @typedef {{ deliverTo(onFiles: (files: Incoming[]) => Promise<void>, onLink: (address: string) => Promise<void>): void }} Intake
 */

const ENTRIES_A_TASK = 50;
const MOST_TO_ASK_ABOUT = 300;

/** @type {(file: File) => Incoming} */
const chosen = (file) => ({ name: file.name, blob: file, inFolder: false });

/** @type {(text: string) => Incoming} */
const pasted = (text) => ({ name: "pasted text", blob: new Blob([text]), inFolder: false });

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Incoming[]>}
 */
async function filesUnder(entry) {
  if (entry.isFile) {
    /** @type {Blob} A file that cannot be opened still gets its row, as an empty one. */
    const blob = await new Promise((resolve) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, () => resolve(new Blob())),
    );
    return [{ name: entry.fullPath.slice(1), blob, inFolder: true }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  // A reader gives a folder's entries a hundred at a time.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return files.flat();
    // Chromium answers each of these inside the task that asks, so a large folder would freeze the page.
    while (entries.length > 0) {
      files.push(...(await Promise.all(entries.splice(0, ENTRIES_A_TASK).map(filesUnder))));
      await nextTask();
    }
  }
}

/**
 * The items must be taken before the first `await`: the browser empties them when the event ends.
 * @param {DataTransfer} transfer
 * @returns {Promise<Incoming[]>}
 */
async function contentOf(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  if (items.length === 0) return [pasted(transfer.getData("text"))];
  const found = items.map((item) => {
    const file = item.getAsFile();
    // Asking waits for the disk. In a heap, a folder that is named like a file gets a row as an unreadable one.
    const entry = items.length > MOST_TO_ASK_ABOUT && file?.type ? null : item.webkitGetAsEntry();
    return entry?.isDirectory ? filesUnder(entry) : file ? [chosen(file)] : [];
  });
  return (await Promise.all(found)).flat();
}

/**
 * Listing a large folder takes seconds, in which the earlier verdict must not pass for this one's.
 * @param {Incoming[] | Promise<Incoming[]>} files
 */
function listed(files) {
  document.body.classList.add("listing");
  return Promise.resolve(files).finally(() => document.body.classList.remove("listing"));
}

/** @type {(event: Event) => boolean} */
const isInTextField = ({ target }) => target instanceof Element && target.matches("textarea, input:not([type=file])");

/** @returns {Intake} */
export function startIntake() {
  /** @type {Input[]} */
  const waiting = [location.href];
  /** @param {Input} input */
  let deliver = (input) => {
    waiting.push(input);
    element("loading").hidden = !element("fatal").hidden;
  };
  /** @param {Incoming[] | Promise<Incoming[]>} files */
  const take = (files) => {
    // The address must not go on naming a proof that is no longer shown.
    if (location.hash || location.search) history.replaceState(null, "", location.pathname);
    deliver(files);
  };

  const [input, paste, pasteBox] = [element("files"), element("show-paste"), element("pasted")];
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])].map(chosen);
    // Emptied, so that choosing the same file again reads it again.
    input.value = "";
    if (files.length > 0) take(files);
  });
  paste.addEventListener("click", () => {
    element("paste").hidden = !element("paste").hidden;
    paste.ariaExpanded = String(!element("paste").hidden);
    pasteBox.focus();
  });
  pasteBox.addEventListener("input", () => take([pasted(pasteBox.value)]));
  addEventListener("hashchange", () => deliver(location.href));
  addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement && target.hash && target.href === location.href) deliver(location.href);
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));

  /** @type {(event: Event, transfer: DataTransfer | null) => void} */
  const receive = (event, transfer) => {
    document.body.classList.remove("dragging");
    if (!transfer || (transfer.files.length === 0 && (isInTextField(event) || !transfer.getData("text")))) return;
    event.preventDefault();
    // It takes its place in the queue now, so that a slow folder cannot replace what is dropped after it.
    take(contentOf(transfer).catch(() => []));
  };
  addEventListener("drop", (event) => receive(event, event.dataTransfer));
  addEventListener("paste", (event) => receive(event, event.clipboardData));

  return {
    deliverTo(onFiles, onLink) {
      let queue = Promise.resolve();
      deliver = (input) =>
        void (queue = queue.then(async () =>
          typeof input === "string" ? onLink(input) : onFiles(await listed(input)),
        ));
      waiting.splice(0).forEach(deliver);
    },
  };
}
