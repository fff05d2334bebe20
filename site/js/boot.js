// What must run before the page's WebAssembly, or without it.
import init, { start } from "capsule-site";

const element = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} message */
function fail(message) {
  element("app").replaceChildren();
  element("loading").hidden = true;
  Object.assign(element("fatal"), { hidden: false, textContent: message });
}

/**
 * Puts what is dropped or pasted early where the page will look for it.
 * @param {AbortSignal} signal
 */
function holdInput(signal) {
  const showLoading = () => (element("loading").hidden = !element("fatal").hidden);
  /** @type {(event: Event, transfer: DataTransfer | null) => void} */
  const hold = (event, transfer) => {
    if (transfer?.files.length) element("files").files = transfer.files;
    else if (event.target instanceof HTMLInputElement && event.target.type === "text") return;
    else element("pasted").value = transfer?.getData("text") ?? "";
    event.preventDefault();
    showLoading();
  };
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", (event) => hold(event, event.dataTransfer), { signal });
  addEventListener("paste", (event) => hold(event, event.clipboardData), { signal });
  element("files").addEventListener("change", showLoading, { signal });
  addEventListener("hashchange", showLoading, { signal });
  if (location.hash || location.search) showLoading();
}

async function boot() {
  const early = new AbortController();
  holdInput(early.signal);
  if (typeof WebAssembly !== "object") {
    return fail(
      "This page needs WebAssembly, which this browser lacks or has turned off. Use another browser, or the command `capsule verify`.",
    );
  }
  // A crash must not leave an earlier verdict standing.
  const onCrash = (/** @type {unknown} */ error) => {
    if (error instanceof WebAssembly.RuntimeError) fail("The page stopped, so there is no verdict. Reload it.");
  };
  addEventListener("error", (event) => onCrash(event.error));
  addEventListener("unhandledrejection", (event) => onCrash(event.reason));
  try {
    await init({ module_or_path: fetch(element("boot").dataset.module ?? "") });
    early.abort();
    start();
  } catch (error) {
    return fail(`The verifier could not be loaded, so nothing can be checked. Reload the page. (${error})`);
  }
  element("loading").hidden = true;
}

boot();
