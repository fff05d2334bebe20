// A first visit: the time and the bytes to a verdict.
import { statSync } from "node:fs";
import { inNewBrowser, stopwatch, timing, WWW } from "./chromium.js";
import { capsuleOf } from "./inputs.js";
import { inTurns, print } from "./measure.js";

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
