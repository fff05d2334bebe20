// Every way in for a proof.
import { readFileSync, rmSync } from "node:fs";
import { deflateRawSync } from "node:zlib";
import { Desk, fixture } from "../../e2e/support/capsule.js";
import { dist, expect, inMemory, sampleKey, test, text, Visitor } from "./support.js";

const [, fullEngine] = /id="full-engine" data-module="([^"]+)/.exec(readFileSync(`${dist}/index.html`, "utf8"));

test("each sample has its verdict, and its key counts for nothing else", async ({ visitor, page }) => {
  await visitor.key.fill("ab".repeat(32));
  for (const [name, verdict, words] of [
    ["Allowed payment", "verified", "was allowed to pay 0.25 USD to data.example.com"],
    ["Denied prompt injection", "verified", "It was denied because"],
    ["Edited amount", "failed", "not the one that was signed"],
    ["Forged signer", "failed", "a different key from the one you expected"],
    ["Settled payment", "verified", "Paid in test money"],
    ["ACL", "verified", "evaluator approved"],
    ["PEAC", "verified", "recorded evidence"],
    ["Signet", "verified", "called the tool"],
    ["ScopeBlind", "verified", 'decided "deny"'],
    ["Agent Receipts", "verified", "did filesystem.file.read"],
    ["EAS", "verified", "attested to"],
  ]) {
    await page.getByRole("link", { name, exact: true }).click();
    await expect(visitor.result).toContainText(words);
    await visitor.sees(verdict);
  }
  await expect(page.locator(".origin")).toContainText("its own key, and not against yours");
  await visitor.key.clear();
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("intact");
});

test("a drop waits for the WebAssembly, and a capsule or a sample needs only the small engine", async ({
  page,
  site,
}) => {
  const [held, visitor] = [[], new Visitor(page)];
  await page.route("**/*.wasm", (route) => held.push(route));
  await page.goto(site, { waitUntil: "domcontentloaded" });
  await visitor.key.fill(sampleKey);
  await visitor.drop(fixture("samples/allowed.json"));
  await expect(page.getByText("Loading the verifier")).toBeVisible();
  for (const route of held.splice(0, 2)) await route.continue();
  await visitor.sees("verified");
  await page.getByRole("link", { name: "Edited amount" }).click();
  await visitor.sees("failed");

  await visitor.chooseFixtures("receipts/signet/v1.json");
  await expect(visitor.result).toHaveCount(0);
  await expect.poll(() => held.length).toBe(1);
  await held[0].continue();
  await visitor.sees("failed");
});

test("choosing the same file again reads it again", async ({ visitor }) => {
  const desk = new Desk();
  await visitor.choose(desk.write("capsule.json", text("samples/allowed.json")));
  await visitor.sees("intact");
  await visitor.choose(desk.write("capsule.json", text("samples/edited.json")));
  await visitor.sees("failed");
});

test("pasting works anywhere, and in the box the verdict follows each edit", async ({ visitor, page, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate((capsule) => navigator.clipboard.writeText(capsule), text("samples/edited.json"));
  await page.keyboard.press("ControlOrMeta+V");
  await visitor.sees("failed");
  await visitor.press("Paste");
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(text("samples/allowed.json"));
  await visitor.sees("intact");
  await page.keyboard.type("x");
  await visitor.sees("unreadable");

  // A second paste replaces the first, and on a phone its verdict comes into view.
  await page.setViewportSize({ width: 360, height: 560 });
  await page.keyboard.press("ControlOrMeta+V");
  await visitor.sees("failed");
  await expect(page.locator(".verdict")).toBeInViewport();
});

test("a v1 capsule asks for its parts, and takes them later or together", async ({ visitor }) => {
  const [capsule, policy, bundle] = ["v1", "v1-policy", "v1-bundle"].map((name) => `capsules/emitted/${name}.json`);
  await visitor.chooseFixtures(capsule);
  await expect(visitor.result.locator(".banner")).toContainText(/policy file.*audit bundle/);
  await visitor.chooseFixtures(policy);
  await expect(visitor.result.locator(".banner")).not.toContainText("policy file");
  await visitor.chooseFixtures(bundle);
  await visitor.sees("intact");
  await visitor.press("Remove v1-policy.json");
  await visitor.sees("incomplete");
  await visitor.drop(...[bundle, capsule, policy].map(fixture));
  await visitor.sees("intact");
});

test("a part can come first, a right one replaces a wrong one, and a bad file discards nothing", async ({
  visitor,
  page,
}) => {
  const [capsule, policy, bundle] = ["v1", "v1-policy", "v1-bundle"].map((name) => `capsules/emitted/${name}.json`);
  const desk = new Desk();
  await visitor.choose(desk.write("wrong.json", { ...JSON.parse(text(policy)), version: 9 }));
  await expect(page.locator(".notice")).toContainText("wrong.json is a policy. Now add the proof");
  await visitor.chooseFixtures(capsule);
  await visitor.sees("failed");
  await visitor.choose(desk.write("notes.txt", "hello"));
  await expect(page.locator(".notice")).toContainText("notes.txt was not used");
  const asYaml = Object.entries(JSON.parse(text(policy))).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  await visitor.choose(desk.write("policy.yaml", asYaml.join("\n")));
  await expect(page.locator(".chip")).toHaveText(["Remove policy.yaml"]);
  await visitor.chooseFixtures(bundle);
  await visitor.sees("intact");
  await visitor.chooseFixtures("samples/edited.json");
  await visitor.sees("failed");
});

test("parts complete their capsule in every order, also while the engine loads", async ({ page, site }) => {
  const [capsule, policy, bundle] = ["v1", "v1-policy", "v1-bundle"].map((name) => `capsules/emitted/${name}.json`);
  const visitor = new Visitor(page);
  for (const drops of [
    [[capsule], [policy], [bundle]],
    [[policy], [bundle], [capsule]],
    [[bundle, policy], [capsule]],
    [["home-v1/policy.json"], [capsule, policy, bundle]],
    [[capsule], [policy, "README.md"], [bundle]],
  ]) {
    let load;
    const loaded = new Promise((resolve) => (load = resolve));
    await page.route(`**/${fullEngine}`, (route) => loaded.then(() => route.continue()), { times: 1 });
    await page.goto(site);
    await page.getByText("Playground: make a capsule").waitFor();
    for (const names of drops) await visitor.chooseFixtures(...names);
    load();
    await visitor.sees("intact");
    await expect(page.locator(".file")).toHaveText("v1.json");
  }
});

test("parts of different kinds may share a name, as pasted ones do", async ({ visitor }) => {
  for (const name of ["v1", "v1-policy", "v1-bundle"])
    await visitor.choose(inMemory("proof.json", text(`capsules/emitted/${name}.json`)));
  await visitor.sees("intact");
});

test("beside another format's proof, an audit bundle is checked and not taken as a part", async ({ visitor, page }) => {
  const bundle = JSON.parse(text("capsules/emitted/v1-bundle.json"));
  bundle.receipt.agent_id = "someone-else";
  await page.getByRole("link", { name: "PEAC", exact: true }).click();
  await visitor.sees("verified");
  await visitor.choose(new Desk().write("bundle.json", bundle));
  await visitor.sees("failed");
});

test("a share link holds the capsule and no trust", async ({ visitor, page, context, site }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await visitor.key.fill(sampleKey);
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("verified");
  await visitor.press("Copy share link");
  await expect(page.getByText("Link copied.")).toBeVisible();
  const link = await page.getByLabel("Share link", { exact: true }).inputValue();
  expect([await page.evaluate(() => navigator.clipboard.readText()), page.url()]).toEqual([
    link,
    expect.not.stringContaining("proof="),
  ]);
  expect(link.startsWith(`${site}#proof=`)).toBe(true);
  const reader = await new Visitor(await context.newPage()).open(`${link}&key=${sampleKey}`);
  await reader.sees("intact");
  expect(await reader.download("Save file")).toBe(text("samples/allowed.json"));
});

test("a share link of the first format opens", async ({ visitor, site }) => {
  await visitor.open(`${site}#proof=${deflateRawSync(text("samples-v1/allowed.json")).toString("base64url")}`);
  await visitor.sees("intact");
});

test("the reference's links open", async ({ visitor, site }) => {
  const capsule = JSON.stringify(JSON.parse(text("capsules/emitted/allow.json")));
  for (const value of [encodeURIComponent(capsule), Buffer.from(capsule).toString("base64url")]) {
    await visitor.open(`${site}?capsule=${value}`);
    await visitor.sees("intact");
  }
});

test("without JavaScript or WebAssembly there is a clear message", async ({ browser, page, site }) => {
  const noScript = await (await browser.newContext({ javaScriptEnabled: false })).newPage();
  await noScript.goto(site);
  await expect(noScript.locator("noscript .fatal")).toBeVisible();
  await page.addInitScript(() => delete globalThis.WebAssembly);
  await page.goto(site);
  await expect(page.getByRole("alert")).toContainText("needs WebAssembly");
});

test("where the host forbids workers there is a clear message", async ({ page, site }) => {
  await page.route(site, async (route) =>
    route.fulfill({
      response: await route.fetch(),
      headers: { "content-type": "text/html", "content-security-policy": "worker-src 'none'" },
    }),
  );
  await page.goto(site);
  await expect(page.getByRole("alert")).toContainText("worker that checks proofs");
});

test("a file that is gone by the time it is opened says so", async ({ visitor }) => {
  const desk = new Desk();
  const files = Array.from({ length: 40 }, (_, index) => desk.write(`${index}.json`, text("samples/allowed.json")));
  await visitor.choose(...files);
  await visitor.page.locator("[data-audit]").waitFor();
  rmSync(files[0]);
  await visitor.press("0.json");
  await visitor.sees("unreadable");
  await expect(visitor.result).toContainText("moved or changed");
});
