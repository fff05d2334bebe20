// The main flows in a second engine. Playwright drives only its own build of Firefox, so Puppeteer does this.
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { fixture } from "../../e2e/support/capsule.js";
import { firefoxPath } from "../../scripts/browsers.js";
import { dist, expect, sampleKey, test } from "./support.js";

test("samples, files, keys, sets, links, the playground and the single file work in Firefox", async ({ site }) => {
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: firefoxPath() });
  try {
    const page = await browser.newPage();
    const shows = (selector, words) =>
      expect
        .poll(() => page.evaluate((it) => document.querySelector(it)?.textContent ?? "", selector))
        .toContain(words);
    const choose = async (...names) => (await page.$("#files")).uploadFile(...names.map(fixture));
    const press = (words) => page.locator(`::-p-text(${words})`).click();

    for (const address of [site, pathToFileURL(`${dist}/capsule-verifier.html`).href]) {
      await page.goto(address);
      await press("Edited amount");
      await shows("[data-verdict=failed]", "not the one that was signed");
      await choose("capsules/resaved/utf16-powershell.json");
      await shows("[data-verdict=intact]", "buyer-01");
      await choose("receipts/peac/bundle-5-deflated.zip");
      await shows("[data-verdict=intact]", "5 records");
      await choose("sets/nonce-replayed/01.json", "sets/nonce-replayed/02.json");
      await shows("[data-audit=failed]", "set.nonce_replay");
      await press("Playground: make a capsule");
      await press("Make a capsule");
      await shows(".playground [data-verdict=verified]", "throwaway key");
      await page.type("#key", sampleKey);
      await choose("samples/settled.json");
      await shows("article[data-verdict=verified]", "12.50 USD");
      await press("Copy share link");
      const link = await (await page.waitForSelector(".banner input")).evaluate((input) => input.value);
      expect(link).not.toContain(dist);
      await page.goto("about:blank");
      await page.goto(address + new URL(link).hash);
      await shows("[data-verdict=intact]", "12.50 USD");
    }
  } finally {
    await browser.close();
  }
});
