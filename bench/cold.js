// A first visit: the time and the bytes to a verdict.
import { readFileSync, statSync } from "node:fs";
import { deflateRawSync } from "node:zlib";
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
  // The full engine is held back, to show that the verdict does not wait for it.
  const full = /id="full-engine" data-module="([^"]+)/.exec(readFileSync("dist/index.html", "utf8"))?.[1];
  const fetchedFor = (/** @type {string} */ fragment) =>
    inNewBrowser(async (page, url) => {
      const sent = /** @type {string[]} */ ([]);
      await page.route(`${url}**`, (route) => {
        const path = route.request().url().slice(url.length).replace(/\/$/, "/index.html");
        if (path === `site/${full}`) return;
        sent.push(path);
        return route.continue();
      });
      await page.goto(`${url}site/${fragment}`);
      if (!fragment) await page.setInputFiles("#files", capsuleOf(1));
      await page.locator("[data-verdict]").waitFor();
      return sent;
    });
  const theirs = kilobytes(["theirs.html", "reference/conformance.js", "reference/conformance_bg.wasm"]);
  const link = `#proof=${deflateRawSync(readFileSync(capsuleOf(1))).toString("base64url")}`;
  for (const [name, fragment] of Object.entries({
    "a dropped capsule": "",
    "a link": link,
    "a sample": "#sample=allowed",
  })) {
    print(`gzipped, to the verdict on ${name}`, "KB", kilobytes(await fetchedFor(fragment)), theirs);
  }
  print("gzipped, the full engine and npm module", "KB", kilobytes([`site/${full}`]));
}
