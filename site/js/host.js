// The browser's services, for the Rust side. `src/host.rs` declares the same object.

const SIGNERS = "capsule.signers";
/** A stalled network must not hold up a verdict that needs none. */
const FETCH_TIMEOUT = 8000;

/** @param {string} id */
export const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** Timers would do, but a tab in the background gets one a second. */
export const nextTask = () =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  });

/**
 * One of the site's own files, if it has that file.
 * @param {string} path
 * @returns {Promise<Blob | undefined>}
 */
async function siteFile(path) {
  if (SINGLE_FILE) return undefined;
  try {
    const response = await fetch(path, { cache: "no-cache", signal: AbortSignal.timeout(FETCH_TIMEOUT) });
    return response.ok ? new Blob([await response.arrayBuffer()]) : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} path */
export const siteText = async (path) => (await siteFile(path))?.text();

/**
 * @param {import("./intake.js").Intake} intake
 * @param {import("./reader-types.js").Read} read
 * @param {string | undefined} siteSigners
 */
export function createHost(intake, read, siteSigners) {
  return {
    element,
    siteFile,
    siteText,
    siteSigners,
    read,
    build: BUILD_ID,
    site: SINGLE_FILE ? undefined : location.host,
    print: () => window.print(),
    random: (/** @type {Uint8Array<ArrayBuffer>} */ into) => void crypto.getRandomValues(into),

    /**
     * @param {(files: import("./intake.js").Incoming[]) => Promise<void>} onFiles
     * @param {(address: string) => Promise<void>} onLink
     * @param {(text: string) => void} onKey
     * @param {() => void} onSigners
     */
    listen(onFiles, onLink, onKey, onSigners) {
      const key = element("key");
      key.addEventListener("input", () => onKey(key.value));
      onKey(key.value);
      addEventListener("storage", onSigners);
      intake.deliverTo(onFiles, onLink);
    },

    storedSigners() {
      try {
        return localStorage.getItem(SIGNERS);
      } catch {
        return null;
      }
    },

    /** @param {string} json */
    storeSigners(json) {
      try {
        localStorage.setItem(SIGNERS, json);
        return true;
      } catch {
        return false;
      }
    },

    /** @param {string} text */
    setKey(text) {
      element("key").value = text;
      element("key").dispatchEvent(new Event("input"));
    },

    /** @param {string} text */
    announce(text) {
      element("announcement").textContent = text;
    },

    /** @param {string} id */
    focus(id) {
      setTimeout(() => {
        if (document.activeElement === element("pasted")) return;
        element(id)?.focus({ preventScroll: id === "verdict" });
        if (id === "verdict") element(id)?.closest(".banner")?.scrollIntoView({ block: "nearest" });
      });
    },

    /** @param {Event} event */
    takeFile(event) {
      const input = /** @type {HTMLInputElement} */ (event.target);
      const file = input.files?.[0];
      input.value = "";
      return file;
    },

    /**
     * @param {string} name
     * @param {string} text
     */
    download(name, text) {
      const href = URL.createObjectURL(new Blob([text]));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },

    /** @param {string} fragment */
    share(fragment) {
      // A path on this disk opens nowhere else, and may name its owner.
      const page = location.protocol === "file:" ? "file:///capsule-verifier.html" : location.href.split(/[?#]/)[0];
      const link = page + fragment;
      // The link is also shown, for when the browser refuses.
      navigator.clipboard?.writeText(link).catch(() => {});
      return link;
    },

    nextTask,
  };
}
