// Privacy, text that stays text, and accessibility.
import AxeBuilder from "@axe-core/playwright";
import { fixture } from "../../e2e/support/capsule.js";
import { expect, inMemory, test, text, Visitor } from "./support.js";

test("the page fetches only its own files, and checking fetches nothing", async ({ page, site }) => {
  const requests = [];
  page.on(
    "request",
    (request) => !/^(blob|data):/.test(request.url()) && requests.push(`${request.method()} ${request.url()}`),
  );
  const visitor = await new Visitor(page).open(site);
  await page.waitForLoadState("networkidle");
  expect(requests.splice(0).filter((request) => !request.startsWith(`GET ${site}`))).toEqual([]);
  for (const name of ["samples/settled.json", "receipts/peac/bundle-5-signed.zip", "receipts/eas/v2.url.txt"]) {
    await visitor.chooseFixtures(name);
    await expect(visitor.result).toContainText(name.split("/").at(-1));
  }
  await visitor.press("Copy share link");
  await visitor.drop(fixture("sets/clean"));
  await visitor.download("Download CSV");
  expect(requests).toEqual([]);
});

test("markup, links, escape codes and overrides stay visible text", async ({ visitor, page }) => {
  const hostile = '<img src=x onerror="alert(1)"><a href="https://evil.example">\u001b[2J\u202e';
  const capsule = JSON.parse(text("capsules/signed/allow.json"));
  capsule.agent.ens_name = capsule.agent.records[hostile] = hostile;
  await visitor.choose(inMemory(`${hostile}.json`, JSON.stringify(capsule)));
  await visitor.sees("intact");
  await page.getByRole("button", { name: /^agent/ }).click();
  await page.getByRole("button", { name: /^records/ }).click();
  await expect(page.locator(".tree")).toContainText(
    '<img src=x onerror="alert(1)"><a href="https://evil.example">\\u001b[2J\\u202e',
  );
  await expect(visitor.result.locator("img, a")).toHaveCount(0);
  const shown = await page.locator("main").textContent();
  expect(["\u001b", "\u202e"].filter((hidden) => shown.includes(hidden))).toEqual([]);
});

test("the content security policy stops injected script and other hosts", async ({ page, site }) => {
  await new Visitor(page).open(site);
  const refused = await page.evaluate(async () => {
    const violation = () =>
      new Promise((resolve) =>
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective), { once: true }),
      );
    const script = violation();
    document.body.append(Object.assign(document.createElement("script"), { textContent: "1" }));
    const directives = [await script];
    const connection = violation();
    // Another origin, on this test's own server.
    fetch(location.href.replace("127.0.0.1", "localhost")).catch(() => {});
    return [...directives, await connection];
  });
  expect(refused).toEqual(["script-src-elem", "connect-src"]);
});

for (const [colorScheme, width] of [
  ["light", 1200],
  ["dark", 1200],
  ["light", 360],
  ["dark", 360],
]) {
  test(`axe finds nothing, and nothing scrolls sideways: ${colorScheme}, ${width} px`, async ({ visitor, page }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 740 });
    const inspect = async () => {
      await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
      const { violations } = await new AxeBuilder({ page }).analyze();
      expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    };
    for (const first of [page.locator(".drop"), page.getByRole("link", { name: "Forged signer" })])
      await expect(first).toBeInViewport({ ratio: 1 });
    await inspect();
    await page.getByRole("link", { name: "Settled payment" }).click();
    await visitor.sees("verified");
    await inspect();
    for (const [name, verdict] of [
      ["signed/long-chain", "intact"],
      ["forged/middle-signature", "failed"],
      ["resaved/empty", "unreadable"],
    ]) {
      await visitor.chooseFixtures(`capsules/${name}.json`);
      await visitor.sees(verdict);
      await inspect();
    }
    await visitor.drop(fixture("sets/over-daily-cap"));
    await page.locator("[data-audit]").waitFor();
    await inspect();
  });
}
