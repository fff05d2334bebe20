// The page once it has loaded: single proofs, refusals and audits.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { inNewBrowser, stopwatch, timing } from "./chromium.js";
import { CAPSULE, capsuleOf, FOLDER, largestCapsule, ourSet } from "./inputs.js";
import { inTurns, print, timeCommand } from "./measure.js";

/** @typedef {import("@playwright/test").Page} Page */

/** Both pages get this long between loading and the file, as a person would take. */
const IDLE_MILLIS = 1500;

/**
 * @param {Page} page
 * @param {string} path
 */
async function bring(page, path) {
  if (statSync(path).isFile()) return page.setInputFiles("#files", path);
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [resolve(path)], dragOperationsMask: 1 };
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"]))
    await session.send("Input.dispatchDragEvent", { type, x: 5, y: 300, data });
}

/**
 * @param {string} address
 * @param {string} path What to bring.
 * @param {string} selector What the result looks like.
 */
const timeResult = (address, path, selector, key = "") =>
  inNewBrowser(async (page, url) => {
    await page.addInitScript(stopwatch, selector);
    await page.goto(new URL(address, url).href);
    if (key) await page.fill("#key", key);
    await page.waitForTimeout(IDLE_MILLIS);
    await bring(page, path);
    return timing(page);
  });

const timeCancel = (/** @type {string} */ path) =>
  inNewBrowser(async (page, url) => {
    await page.goto(`${url}site/`);
    await bring(page, path);
    await page.getByText(/^[1-9].* proofs checked/).waitFor();
    return page.getByRole("button", { name: "Cancel" }).evaluate(async (/** @type {HTMLElement} */ button) => {
      const start = performance.now();
      button.click();
      while (button.isConnected) await new Promise((resolve) => setTimeout(resolve));
      return performance.now() - start;
    });
  });

export async function page() {
  const INTACT = "[data-verdict=intact]";
  /** @type {(address: string, events: number, selector: string) => () => Promise<number>} */
  const taken = (address, events, selector) => async () =>
    (await timeResult(address, capsuleOf(events), selector)).taken;
  for (const events of [1, 1000]) {
    const times = await inTurns(5, [
      taken("site/", events, INTACT),
      taken("theirs.html", events, "[data-verdict=true]"),
    ]);
    print(`file to verdict, ${events} events`, "ms", ...times);
  }
  print("file to verdict, 10000 events", "ms", await taken("site/", 10_000, INTACT)());
  print("the single file, 1 event", "ms", await taken(pathToFileURL("dist/capsule-verifier.html").href, 1, INTACT)());
  const largest = await timeResult("site/", largestCapsule(), INTACT);
  print("file to verdict, 63 MiB", "ms", largest.taken);
  print("  its longest task (0 is under 50)", "ms", largest.longest);
  for (const path of ["large.json", "deep.json", "bomb.zip"].map((name) => `${FOLDER}/${name}`)) {
    if (!statSync(path, { throwIfNoEntry: false })) continue;
    print(
      `refusing ${path.split("/").at(-1)}`,
      "ms",
      (await timeResult("site/", path, "[data-verdict=unreadable]")).taken,
    );
  }
}

export async function sets() {
  const set = ourSet(10_000);
  for (const form of /** @type {const} */ (["zip", "lines", "folder"])) {
    let longest = 0;
    const onPage = async () => {
      const times = await timeResult("site/", set[form], "[data-audit=verified]", set.key);
      longest = Math.max(longest, times.longest);
      return times.taken;
    };
    const native = () => timeCommand(`${CAPSULE} audit --json --key ${set.key} ${set[form]}`);
    print(`audit of 10000, as ${form}`, "ms", ...(await inTurns(3, [onPage, native])), "capsule audit");
    print("  its longest task (0 is under 50)", "ms", longest);
  }
  print("cancelling an audit", "ms", await timeCancel(set.zip));
}
