// Takes input at once, loads the WebAssembly, and hands the page over to it.
import init, { start } from "capsule-site";
import { moduleSource } from "./modules.js";
import { createHost, element, siteText } from "./host.js";
import { startIntake } from "./intake.js";
import { startReader } from "./reader.js";

/** @param {string} message */
function fail(message) {
  element("app").replaceChildren();
  element("loading").hidden = true;
  Object.assign(element("fatal"), { hidden: false, textContent: message });
}

async function boot() {
  const intake = startIntake();
  if (typeof WebAssembly !== "object") {
    return fail(
      "This page needs WebAssembly, which this browser lacks or has turned off. Use another browser, or the command `capsule verify`.",
    );
  }
  // A crash must not leave an earlier verdict standing.
  const onCrash = (/** @type {unknown} */ error) => {
    if (error instanceof WebAssembly.RuntimeError)
      fail("The verifier stopped, so there is no verdict. Reload the page.");
  };
  addEventListener("error", (event) => onCrash(event.error));
  addEventListener("unhandledrejection", (event) => onCrash(event.reason));
  try {
    const read = startReader(() =>
      fail(
        "The worker that reads files stopped or is blocked, so there is no verdict. Reload the page, or use another browser.",
      ),
    );
    const [siteSigners] = await Promise.all([
      siteText("signers.json"),
      init({ module_or_path: moduleSource(WASM_FILES.main) }),
    ]);
    start(createHost(intake, read, siteSigners));
  } catch (error) {
    return fail(`The verifier could not be loaded, so nothing can be checked. Reload the page. (${error})`);
  }
  element("loading").hidden = true;
  document.body.dataset.ready = "";
  // Without a worker the page still runs; it only cannot be reloaded offline.
  if (!SINGLE_FILE) navigator.serviceWorker?.register("service-worker.js").catch(() => {});
}

boot();
