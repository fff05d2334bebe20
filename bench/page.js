// The page once it has loaded: single proofs, refusals and audits.
import { readdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { timeCalls } from "./calls.js";
import { inNewBrowser, stopwatch, timing } from "./chromium.js";
import { capsuleOf, FOLDER, ourSet } from "./inputs.js";
import { inTurns, print } from "./measure.js";

/** @typedef {import("@playwright/test").Page} Page */

/**
 * @param {Page} page
 * @param {string[]} paths
 */
async function drop(page, paths) {
  const [session, data] = [
    await page.context().newCDPSession(page),
    { items: [], files: paths.map((path) => resolve(path)), dragOperationsMask: 1 },
  ];
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"]))
    await session.send("Input.dispatchDragEvent", { type, x: 5, y: 300, data });
  return timing(page);
}

/**
 * @param {string} address
 * @param {string | string[]} paths What to drop.
 * @param {string} selector What the result looks like.
 */
const timeDrop = (address, paths, selector, key = "") =>
  inNewBrowser(async (page, url) => {
    await page.addInitScript(stopwatch, selector);
    await page.goto(new URL(address, url).href);
    await page.getByText("Playground: make a capsule").waitFor();
    await page.fill("#key", key);
    return drop(page, [paths].flat());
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
    return drop(page, [folder]);
  });

const withFiles = (/** @type {ReturnType<typeof ourSet>} */ set) => ({
  ...set,
  files: readdirSync(set.folder).map((name) => `${set.folder}/${name}`),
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
  const [small, large] = [withFiles(ourSet(1000)), withFiles(ourSet(10_000))];
  const longest = new Map();
  /** @type {(name: string, run: () => ReturnType<typeof timing>) => () => Promise<number>} */
  const noting = (name, run) => async () => {
    const times = await run();
    longest.set(name, Math.max(longest.get(name) ?? 0, times.longest));
    return times.taken;
  };
  const forms = /** @type {const} */ (["folder", "files", "zip", "lines"]);
  /** @type {(set: typeof small, form: (typeof forms)[number]) => ReturnType<typeof timing>} */
  const audit = (set, form) => timeDrop("site/", set[form], "[data-audit=verified]", set.key);
  const [warm, reading, ...audits] = await inTurns(3, [
    async () => 10_000 * (await timeCalls("ours", `${large.folder}/5000.json`)).warm,
    noting("reading", () => timeReading(large.folder)),
    ...forms.flatMap((form) => [noting(form, () => audit(large, form)), async () => (await audit(small, form)).taken]),
  ]);
  print("10000 warm calls", "ms", warm);
  print("reading a dropped folder of 10000 files", "ms", reading);
  print("  its longest task (0 is under 50)", "ms", longest.get("reading"));
  for (const [index, form] of forms.entries()) {
    print(`audit of 10000, as ${form}`, "ms", audits[2 * index] ?? NaN, audits[2 * index + 1], "1000 take");
    print("  its longest task (0 is under 50)", "ms", longest.get(form));
  }
}
