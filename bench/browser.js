// Chromium: the modules side by side, the page's cold path, and its audits.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import { chromiumOptions } from "../scripts/browsers.js";
import { serve } from "../scripts/serve.js";
import { capsuleOf, FOLDER, ourSet } from "./inputs.js";
import { inTurns, median, print } from "./measure.js";

/** @typedef {import("@playwright/test").Page} Page */

const WWW = `${FOLDER}/www`;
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
async function inNewBrowser(use) {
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
 * The time of the first call, and the median of the warm ones, after a second of warming.
 * @param {string} side
 * @param {string} file
 */
const timeCalls = (side, file) =>
  inNewBrowser(async (page, url) => {
    await page.goto(`${url}${side}.html`);
    await page.waitForFunction("globalThis.check");
    const times = await page.evaluate(
      (text) => {
        const [check, times] = [Reflect.get(globalThis, "check"), /** @type {number[]} */ ([])];
        for (const began = performance.now(); times.length < 10 || performance.now() - began < 2000;) {
          const start = performance.now();
          if (!check(text)) throw new Error("The capsule did not pass.");
          times.push(performance.now() - start);
        }
        return times;
      },
      readFileSync(file, "utf8"),
    );
    return { first: times[0] ?? NaN, warm: median(times.slice(times.length >> 1)) };
  });

export async function wasm() {
  for (const events of [1, 100, 1000]) {
    const rounds = [];
    for (let round = 0; round < 3; round++)
      rounds.push({
        ours: await timeCalls("ours", capsuleOf(events)),
        theirs: await timeCalls("theirs", capsuleOf(events)),
      });
    for (const call of /** @type {const} */ (["first", "warm"])) {
      print(
        `${call} call, ${events} events`,
        "ms",
        median(rounds.map((it) => it.ours[call])),
        median(rounds.map((it) => it.theirs[call])),
      );
    }
  }
}

/**
 * Starts the page's own stopwatch: `timing` resolves to when `selector` appeared, when files were last
 * brought, and the longest task since then.
 * @param {string} selector
 */
function stopwatch(selector) {
  let [brought, longest] = [0, 0];
  for (const type of ["change", "drop"]) addEventListener(type, () => (brought = performance.now()), true);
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
const timing = (page) => page.evaluate("timing");

export async function cold() {
  const toVerdict = (/** @type {string} */ path) => () =>
    inNewBrowser(async (page, url) => {
      const session = await page.context().newCDPSession(page);
      await session.send("Network.emulateNetworkConditions", {
        offline: false,
        latency: 150,
        downloadThroughput: 200_000,
        uploadThroughput: 100_000,
      });
      await page.addInitScript(stopwatch, "[data-verdict]");
      await page.goto(url + path, { waitUntil: "domcontentloaded" });
      await page.setInputFiles("#files", capsuleOf(1));
      return (await timing(page)).shown;
    });
  print(
    "navigation to verdict, 1.6 Mbit/s and 150 ms",
    "ms",
    ...(await inTurns(3, [toVerdict("site/"), toVerdict("theirs.html")])),
  );

  const kilobytes = (/** @type {string[]} */ paths) =>
    paths.reduce((sum, path) => sum + statSync(`${WWW}/${path}.gz`).size, 0) / 1000;
  // The second module is held back, to show that the verdict does not wait for it.
  const [first, held] = await inNewBrowser(async (page, url) => {
    const [sent, held] = /** @type {[string[], string[]]} */ ([[], []]);
    await page.route("**", (route) => {
      const path = route.request().url().slice(url.length).replace(/\/$/, "/index.html");
      if (path.endsWith(".wasm") && sent.some((earlier) => earlier.endsWith(".wasm"))) return void held.push(path);
      sent.push(path);
      return route.continue();
    });
    await page.goto(`${url}site/`);
    await page.setInputFiles("#files", capsuleOf(1));
    await page.locator("[data-verdict=intact]").waitFor();
    return [sent, held];
  });
  const theirs = kilobytes(["theirs.html", "reference/conformance.js", "reference/conformance_bg.wasm"]);
  print("gzipped, to a capsule's verdict", "KB", kilobytes(first), theirs);
  print("gzipped, with the second module", "KB", kilobytes([...first, ...held]), theirs);
  print("gzipped, the npm package's module", "KB", kilobytes(["npm/wasm/capsule_wasm_bg.wasm"]));
}

/**
 * @param {Page} page
 * @param {string} path
 */
async function drop(page, path) {
  const [session, data] = [
    await page.context().newCDPSession(page),
    { items: [], files: [resolve(path)], dragOperationsMask: 1 },
  ];
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"]))
    await session.send("Input.dispatchDragEvent", { type, x: 5, y: 300, data });
  return timing(page);
}

/**
 * @param {string} address
 * @param {string} path A file or a folder to drop.
 * @param {string} selector What the result looks like.
 */
const timeDrop = (address, path, selector, key = "") =>
  inNewBrowser(async (page, url) => {
    await page.addInitScript(stopwatch, selector);
    await page.goto(new URL(address, url).href);
    await page.getByText("Playground: make a capsule").waitFor();
    await page.fill("#key", key);
    return drop(page, path);
  });

/** Runs in an empty page: it lists a dropped folder and reads each file once, fifty at a time. */
function readDroppedFolder() {
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", async (event) => {
    event.preventDefault();
    const folder = /** @type {FileSystemDirectoryEntry} */ (event.dataTransfer?.items[0]?.webkitGetAsEntry());
    const reader = folder.createReader();
    /** @type {FileSystemFileEntry[]} */
    const entries = [];
    for (let before = -1; before < entries.length;) {
      before = entries.length;
      entries.push(...(await new Promise((resolve) => reader.readEntries(resolve))));
    }
    const work = async () => {
      while (entries.length > 0) await (await new Promise((resolve) => entries.pop()?.file(resolve))).arrayBuffer();
    };
    await Promise.all(Array.from({ length: 50 }, work));
    document.body.className = "read";
  });
}

const timeReading = (/** @type {string} */ folder) =>
  inNewBrowser(async (page, url) => {
    await page.addInitScript(stopwatch, ".read");
    await page.addInitScript(readDroppedFolder);
    await page.goto(`${url}ours.html`);
    return drop(page, folder);
  });

export async function page() {
  for (const [name, address] of Object.entries({
    page: "site/",
    "single file": pathToFileURL("dist/capsule-verifier.html").href,
  })) {
    for (const events of [1, 1000, 10_000]) {
      print(
        `${name}, drop to result, ${events} events`,
        "ms",
        (await timeDrop(address, capsuleOf(events), "[data-verdict=intact]")).taken,
      );
    }
  }
  for (const input of ["large.json", "deep.json", "bomb.zip"].filter((name) =>
    statSync(`${FOLDER}/${name}`, { throwIfNoEntry: false }),
  )) {
    print(
      `page, refusing ${input}`,
      "ms",
      (await timeDrop("site/", `${FOLDER}/${input}`, "[data-verdict=unreadable]")).taken,
    );
  }
  const [small, large] = [ourSet(1000), ourSet(10_000)];
  const [warm, reading] = [
    (await timeCalls("ours", `${large.folder}/5000.json`)).warm,
    await timeReading(large.folder),
  ];
  print("10000 warm calls", "ms", 10_000 * warm);
  print("reading a dropped folder of 10000 files", "ms", reading.taken);
  print("  its longest task (0 is under 50)", "ms", reading.longest);
  for (const form of /** @type {const} */ (["folder", "zip", "lines"])) {
    const audit = (/** @type {typeof small} */ set) => timeDrop("site/", set[form], "[data-audit=verified]", set.key);
    const [few, many] = [await audit(small), await audit(large)];
    print(`audit of 10000, as ${form}`, "ms", many.taken, few.taken, "1000 take");
    print("  its longest task (0 is under 50)", "ms", many.longest);
  }
}
