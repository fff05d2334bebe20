// A proof site from the binary alone, on a host that can hang and fail.
import { cpSync, rmSync } from "node:fs";
import AxeBuilder from "@axe-core/playwright";
import { Desk, fixture, usd } from "../../e2e/support/capsule.js";
import { serve } from "../../scripts/serve.js";
import { expect, test, Visitor } from "./support.js";

test.use({ serviceWorkers: "allow" });

let desk, host, trouble;

test.beforeEach(async () => {
  desk = Desk.initialised();
  trouble = undefined;
  const server = await serve(desk.folder, { intercept: (request, response) => trouble?.(request, response) });
  host = { ...server, url: `${server.url}site/` };
});
test.afterEach(() => host.close());

const publish = (...args) => expect(desk.run("publish", "--into", "site", ...args)).toMatchObject({ status: 0 });
const index = () => desk.read("site/proofs/index.json");
const audit = (page) => page.locator("[data-audit]");
const controlled = (page) => page.waitForFunction(() => navigator.serviceWorker.controller?.state === "activated");
const failing = (pattern) => (request, response) => pattern.test(request.url) && response.writeHead(503).end();

function publishThree() {
  desk.run("approve", desk.emit(usd("9")).id, "--by", "Finance desk");
  desk.emit(usd("2.5"));
  desk.emit({ destination: { type: "eoa", address: `0x${"77".repeat(20)}` } });
  desk.run("statement", "--out", "all.zip");
  publish("all.zip", "--name", "Acme", "--url", "https://acme.example/proofs/");
  return index().proofs.map(({ id }) => id);
}

test("an empty folder becomes a site that leads with its issuer, and can be searched and checked whole", async ({
  page,
}) => {
  publishThree();
  await page.setViewportSize({ width: 360, height: 740 });
  const visitor = await new Visitor(page).open(host.url.slice(0, -1));
  await expect(page.getByRole("heading", { name: "Payment proofs of Acme" })).toBeInViewport();
  await expect(page.locator(".site-lead")).toContainText(/3 proofs[^]*11.5 USD[^]*is complete/);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
  await page.getByLabel("Search the proofs").fill("finance");
  await expect(page.locator(".listed li")).toHaveText([/9 USD to data.example.com: allowed.*approved by Finance desk/]);

  await page.getByRole("link", { name: "Check all" }).click();
  await expect(audit(page)).toContainText(/Verified, and complete[^]*totals that this site states are right/);
  const set = desk.write("set.json", await visitor.download("Download the set"));
  expect(desk.run("audit", set, "--require-complete").status).toBe(0);
  await page.locator("#row-1").click();
  await visitor.sees("verified");
});

test("Check all finds wrong totals, and a proof that was edited on the host", async ({ page }) => {
  const [id] = publishThree();
  const honest = index();
  desk.write("site/proofs/index.json", { ...honest, total: { ...honest.total, allowed_usd: "1" } });
  await page.goto(`${host.url}#published=all`);
  await expect(audit(page)).toHaveAttribute("data-audit", "failed");
  await expect(audit(page)).toContainText("set.wrong_totals");
  desk.write("site/proofs/index.json", honest);
  desk.write(`site/proofs/${id}.json`, desk.text(`site/proofs/${id}.json`).replace("0.25", "0.26"));
  await page.reload();
  await expect(audit(page)).toContainText("1 failed");
});

test("without JavaScript the front page leads to the list, a summary and its badge", async ({ browser }) => {
  const [denied, allowed] = publishThree();
  const page = await (await browser.newContext({ javaScriptEnabled: false })).newPage();
  await page.goto(host.url);
  await page.getByRole("link", { name: "list of proofs" }).click();
  await page.getByRole("link", { name: "2.5 USD to" }).click();
  await expect(page.getByRole("img")).toBeVisible();
  await expect(page.locator("pre")).toContainText(`(https://acme.example/proofs/#published=${allowed})`);
  await page.getByRole("link", { name: "All proofs on this site" }).click();
  await expect(page.getByRole("listitem")).toHaveCount(3);
  const colour = (id) => /<path[^>]*fill="(.*?)"/.exec(desk.text(`site/proofs/${id}.svg`))[1];
  expect(colour(denied)).not.toBe(colour(allowed));
});

test("a link works with punctuation or a query after it, and when pasted; an unknown one says so", async ({ page }) => {
  const [id] = publishThree();
  const visitor = new Visitor(page);
  for (const ending of [").", "?utm_source=mail", "&x=1"]) {
    await page.goto("about:blank");
    await page.goto(`${host.url}#published=${id}${ending}`);
    await visitor.sees("verified");
  }
  await page.goto(`${host.url}#published=${id.slice(4)}`);
  await expect(visitor.result).toContainText("no proof with this id");
  await visitor.press("Paste");
  await page.locator("#pasted").fill(`${host.url}#published=${id},`);
  await visitor.sees("verified");
});

for (const [name, misbehave] of [
  ["is offline", (request) => request.destroy()],
  ["hangs", () => true],
  ["answers 503", failing(/./)],
]) {
  test(`what a first visit by link saw is kept, for when the host ${name}`, async ({ page }) => {
    const [seen, unseen] = publishThree();
    const visitor = await new Visitor(page).open(`${host.url}#published=${seen}`);
    await visitor.sees("verified");
    await controlled(page);
    trouble = misbehave;
    await page.reload();
    await visitor.sees("verified");
    await expect(page.getByText("This is an old copy of the proof")).toBeVisible();
    await page.evaluate(() => (location.hash = ""));
    await expect(page.locator(".listed li").filter({ hasText: "not available offline" })).toHaveCount(2);
    await page.evaluate((id) => (location.hash = `published=${id}`), unseen);
    await expect(visitor.result).toContainText("does not answer");
  });
}

test("a list of signers or of proofs that cannot be had is named", async ({ page }) => {
  const [id] = publishThree();
  trouble = failing(/signers.json|index.json/);
  await page.goto(`${host.url}#published=${id}`);
  await new Visitor(page).sees("intact");
  await expect(page.locator("#site")).toContainText("list of signers cannot be loaded");
  await expect(page.locator("#site")).toContainText("list of proofs cannot be loaded");
});

test("after a leak a link is green only once a statement vouches for it", async ({ page }) => {
  publish(desk.emit().capsule, "--name", "Acme");
  const [{ id }] = index().proofs;
  desk.run("key", "rotate", "--leaked");
  publish();
  const visitor = await new Visitor(page).open(`${host.url}#published=${id}`);
  await visitor.sees("incomplete");
  desk.run("statement", "--out", "all.zip");
  publish("all.zip");
  await page.reload();
  await visitor.sees("verified");
});

test("a site from the released version keeps its proofs and links", async ({ page }) => {
  for (const name of ["proofs", "signers.json"])
    cpSync(fixture(`site-v1/${name}`), desk.path(`site/${name}`), { recursive: true });
  desk.write("site/index.html", "the old page");
  const ids = index().proofs.map(({ id }) => id);
  rmSync(desk.path("home"), { recursive: true });
  publish();
  expect(index()).toMatchObject({ issuer: "Acme", proofs: ids.map((id) => ({ id, verdict: "verified" })) });
  for (const id of ids) {
    await page.goto(`${host.url}proofs/${id}.html`);
    await page.getByText("Check it yourself").click();
    await new Visitor(page).sees("verified");
  }
});
