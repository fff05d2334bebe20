// Hosted, offline, redeployed, published, and opened from disk.
import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import AxeBuilder from "@axe-core/playwright";
import { Desk, usd } from "../../e2e/support/capsule.js";
import { serve } from "../../scripts/serve.js";
import { dist, expect, sampleKey, test, Visitor } from "./support.js";

test.use({ serviceWorkers: "allow" });

/** A copy of the site under a sub-path. */
async function host(desk, options) {
  cpSync(dist, desk.path("www/a/b"), { recursive: true });
  const server = await serve(desk.path("www"), options);
  return { ...server, url: `${server.url}a/b/` };
}

async function checksBothKinds(visitor) {
  await visitor.key.fill(sampleKey);
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("verified");
  await visitor.key.clear();
  await visitor.chooseFixtures("receipts/eas/v2.json");
  await expect(visitor.result).toContainText("attested to");
}

const controlled = (page) => page.waitForFunction(() => navigator.serviceWorker.controller?.state === "activated");

test("under a sub-path, with the wrong type for .wasm, and with Vercel's headers", async ({ page }) => {
  const [{ headers }] = JSON.parse(readFileSync(`${dist}/vercel.json`)).headers;
  const setHeaders = (response, path) => {
    for (const { key, value } of headers) response.setHeader(key, value);
    if (path.endsWith(".wasm")) response.setHeader("Content-Type", "text/plain");
  };
  const server = await host(new Desk(), { setHeaders });
  const module = page.waitForResponse("**/*.wasm");
  await checksBothKinds(await new Visitor(page).open(server.url));
  expect((await module).headers()["content-type"]).toBe("text/plain");
  server.close();
});

test("it is installable, reloads offline, and runs a new deployment on the next load", async ({
  playwright,
  launchOptions,
}) => {
  const desk = new Desk();
  // As on GitHub Pages, the browser may keep any file for ten minutes.
  const server = await host(desk, { setHeaders: (response) => response.setHeader("Cache-Control", "max-age=600") });
  const context = await playwright.chromium.launchPersistentContext(desk.path("profile"), launchOptions);
  const page = await context.newPage();
  const visitor = await new Visitor(page).open(server.url);
  await controlled(page);
  const session = await context.newCDPSession(page);
  expect((await session.send("Page.getInstallabilityErrors")).installabilityErrors).toEqual([]);

  // The next deployment: another build id, and modules of other names.
  const [old, next] = [await page.locator("#build").innerText(), "0123456789ab"];
  const renamed = (text) =>
    text.replaceAll(old, next).replace(/verifier-(\w{12})\.wasm/g, (name, hash) => {
      cpSync(`${dist}/${name}`, desk.path(`www/a/b/verifier-next${hash}.wasm`));
      return `verifier-next${hash}.wasm`;
    });
  desk.write("www/a/b/index.html", renamed(desk.text("www/a/b/index.html")));
  desk.write("www/a/b/service-worker.js", renamed(desk.text("www/a/b/service-worker.js")));
  const module = page.waitForResponse("**/verifier-next*.wasm");
  await page.goto("about:blank");
  await visitor.open(server.url);
  await module;
  await expect(page.locator("#build")).toHaveText(next);
  const caches = () => page.evaluate("caches.keys()").then((names) => names.filter((name) => name !== "capsule files"));
  await expect.poll(caches).toEqual([expect.stringContaining(next)]);

  server.close();
  await session.send("Network.clearBrowserCache");
  await checksBothKinds(await visitor.open(`${server.url}index.html?from=mail`));
  await expect(page.locator("#build")).toHaveText(next);
  await context.close();
});

test("the single file is offered, has its published hash, and works from disk", async ({ visitor, page, context }) => {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "as one file" }).click(),
  ]);
  const file = new Desk().write("verifier.html", readFileSync(await download.path()));
  await expect(page.locator("footer")).toContainText(createHash("sha256").update(readFileSync(file)).digest("hex"));
  await context.setOffline(true);
  await checksBothKinds(await visitor.open(pathToFileURL(file).href));
  await page.getByRole("link", { name: "Settled payment" }).click();
  await visitor.sees("verified");
});

test("init, emit and publish lead to a green verdict on the served site", async ({ page, browser }) => {
  const desk = Desk.initialised();
  const server = await host(desk);
  for (const amount of ["1", "2.5"]) {
    const asPowerShellSavesIt = Buffer.from(`\ufeff${desk.text(desk.emit(usd(amount)).capsule)}`, "utf16le");
    expect(
      desk.run("publish", desk.write("c.json", asPowerShellSavesIt), "--into", "www/a/b", "--name", "Acme").status,
    ).toBe(0);
  }
  const visitor = await new Visitor(page).open(server.url);
  await expect(page.locator(".site-lead")).toContainText(/2 proofs[^]*3.5 USD/);
  await page.getByRole("link", { name: "Check", exact: true }).first().click();
  await visitor.sees("verified");
  await expect(visitor.result).toContainText(`Acme (signer listed by ${new URL(server.url).host})`);

  await page.goBack();
  await page.getByRole("link", { name: "Summary" }).first().click();
  await expect(page.getByText("publisher's statement")).toBeVisible();
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
  const summary = page.url();
  const noScript = await (await browser.newContext({ javaScriptEnabled: false })).newPage();
  await noScript.goto(summary);
  await expect(noScript.getByText("Check it yourself")).toBeInViewport({ ratio: 1 });
  for (const [address, link] of [
    [summary, "text=Check it yourself"],
    [summary.replace(".html", ".svg"), "a"],
  ]) {
    await page.goto(address);
    await page.locator(link).click();
    await visitor.sees("verified");
  }
  server.close();
});
