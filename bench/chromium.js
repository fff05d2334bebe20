// A new Chromium in front of our site and a bare page around each module, and a stopwatch inside it.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import { chromiumOptions } from "../scripts/browsers.js";
import { serve } from "../scripts/serve.js";
import { FOLDER } from "./inputs.js";

/** @typedef {import("@playwright/test").Page} Page */

export const WWW = `${FOLDER}/www`;
const OURS = `import { verify } from "./npm/browser.js"; globalThis.check = (text) => verify(text).verdict === "intact";`;
const THEIRS = `import init, { verify_capsule_strict_json as verify } from "./reference/conformance.js";
  const loaded = init().then(() => (globalThis.check = (text) => verify(text).ok));
  document.querySelector("input").onchange = async ({ target }) => {
    const [text] = await Promise.all([target.files[0].text(), loaded]);
    document.body.dataset.verdict = check(text);
  };`;
/** Cross-origin isolation gives the finer clock. */
const ISOLATION = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

/** @type {(folder: string) => string[]} */
const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => `${folder}/${name}`)
    .filter((path) => statSync(path).isFile());

let isLaidOut = false;
function layOut() {
  rmSync(WWW, { recursive: true, force: true });
  cpSync("dist", `${WWW}/site`, { recursive: true });
  cpSync("npm/package", `${WWW}/npm`, { recursive: true });
  execFileSync("wasm-bindgen", [
    "--target=web",
    `--out-dir=${WWW}/reference`,
    "conformance/target/wasm32-unknown-unknown/release/conformance.wasm",
  ]);
  const wasm = `${WWW}/reference/conformance_bg.wasm`;
  execFileSync("wasm-opt", [
    "-O",
    "--enable-bulk-memory",
    "--enable-nontrapping-float-to-int",
    "--enable-sign-ext",
    wasm,
    "-o",
    wasm,
  ]);
  const preload = '<link rel="preload" href="reference/conformance_bg.wasm" as="fetch" crossorigin>';
  writeFileSync(`${WWW}/ours.html`, `<script type="module">${OURS}</script>`);
  writeFileSync(
    `${WWW}/theirs.html`,
    `${preload}<input id="files" type="file"><script type="module">${THEIRS}</script>`,
  );
  for (const path of filesUnder(WWW)) writeFileSync(`${path}.gz`, gzipSync(readFileSync(path), { level: 9 }));
  isLaidOut = true;
}

/**
 * Runs `use` on a page of a browser that has never seen the site.
 * @template T
 * @param {(page: Page, url: string) => Promise<T>} use
 * @returns {Promise<T>}
 */
export async function inNewBrowser(use) {
  if (!isLaidOut) layOut();
  const server = await serve(WWW, {
    dev: false,
    gzip: true,
    setHeaders: (response) => response.setHeaders(new Headers(ISOLATION)),
  });
  const browser = await chromium.launch(chromiumOptions);
  try {
    const page = await browser.newPage({ serviceWorkers: "block" });
    page.setDefaultTimeout(300_000);
    return await use(page, server.url);
  } finally {
    await browser.close();
    server.close();
  }
}

/**
 * Starts the page's own stopwatch: `timing` resolves to when `selector` appeared, when files were last
 * brought, and the longest task since then.
 * @param {string} selector
 */
export function stopwatch(selector) {
  let [brought, longest] = [0, 0];
  // The key field reports a change too, when the focus leaves it for the verdict.
  const note = (/** @type {Event} */ { target }) =>
    target !== document.getElementById("key") && (brought = performance.now());
  for (const type of ["change", "drop"]) addEventListener(type, note, true);
  new PerformanceObserver((list) => {
    for (const task of list.getEntries())
      if (brought > 0 && task.startTime + task.duration > brought) longest = Math.max(longest, task.duration);
  }).observe({ type: "longtask" });
  const timing = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(selector)) return;
      const shown = performance.now();
      observer.disconnect();
      setTimeout(() => resolve({ shown, taken: shown - brought, longest }), 300);
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
  });
  Object.assign(globalThis, { timing });
}

/** @type {(page: Page) => Promise<{ shown: number, taken: number, longest: number }>} */
export const timing = (page) => page.evaluate("timing");
