// Our WebAssembly and the reference's, call by call.
import { readFileSync } from "node:fs";
import { inNewBrowser } from "./chromium.js";
import { capsuleOf } from "./inputs.js";
import { median, print } from "./measure.js";

/**
 * The time of the first call, and the median of the warm ones, after a second of warming.
 * @param {string} side
 * @param {string} file
 */
export const timeCalls = (side, file) =>
  inNewBrowser(async (page, url) => {
    await page.goto(`${url}${side}.html`);
    await page.waitForFunction("globalThis.check");
    // A browser that is still starting would take the cores from the first call.
    await page.waitForTimeout(1500);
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
    for (let round = 0; round < 5; round++)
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
