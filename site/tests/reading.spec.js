// What a result shows, and what can be done with it.
import { createHash } from "node:crypto";
import { referenceLog } from "../../bench/reference-log.js";
import { Desk } from "../../e2e/support/capsule.js";
import { expect, inMemory, sampleKey, test, text } from "./support.js";

test("a result explains its checks, its policy and what is unsigned", async ({ visitor, page }) => {
  await visitor.chooseFixtures("capsules/emitted/allow.json");
  await expect(page.locator(".check")).toHaveCount(8);
  await page.getByText("Request hash", { exact: true }).click();
  await expect(
    page.getByText(JSON.parse(text("capsules/emitted/allow.json")).request.request_hash).first(),
  ).toBeVisible();
  await expect(page.locator(".story")).toContainText(/Who acted\?.*buyer-01.*Was anything altered\?/);
  await expect(page.locator(".rules .matched")).toContainText(/allow-small.*amount_usd = 0.25/);
  await expect(page.locator(".cap").first()).toContainText("0.25 USD is within the cap per payment of 1.50 USD");
  await expect(page.locator(".unsigned")).toContainText("buyer.example.eth");
  await expect(page.locator(".claimed")).toContainText(/Mock execution.*not signed/);
  await expect(visitor.result).toContainText("checkpoint is a mock");
});

test("a broken link among 10,000 events is shown, in the chain and in the file", async ({ visitor, page }) => {
  const capsule = referenceLog(10_000).capsule(10_000);
  capsule.audit.audit_segment.audit_chain_segment[7776].event.actor = "someone else";
  await visitor.choose(inMemory("long.json", JSON.stringify(capsule)));
  await expect(page.locator(".links .failed")).toContainText(/7777\..*broken here/);
  await expect(page.locator(".at-fault")).toContainText("someone else");
  await visitor.press("This decision");
  await expect(page.locator(".links .own")).toContainText("10000.");
  expect(await page.locator("*").count()).toBeLessThan(3000);
});

test("an edit breaks a check in a marked copy, and can be undone, all by keyboard", async ({ visitor, page }) => {
  const tabTo = async (name) => {
    const target = page.getByRole("button", { name }).or(page.getByRole("link", { name })).first();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(80);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await tabTo("Allowed payment");
  await expect(page.locator("#verdict")).toBeFocused();
  await expect(page.locator("#announcement")).toContainText("Verified. Payment allowed");
  for (const name of [/^request/, /^aprp/, /^amount/, 'Edit "0.25"']) await tabTo(name);
  await page.getByLabel("New value of /request/aprp/amount/value").fill("900");
  await page.keyboard.press("Enter");
  await visitor.sees("failed");
  await expect(page.locator(".edited")).toContainText(/Edited copy.*Request hash/);
  await expect(page.locator("#announcement")).toContainText("Failed.");
  await expect(page.getByRole("button", { name: 'Edit "900"' })).toBeFocused();
  await page.getByRole("button", { name: "Undo" }).press("Enter");
  await visitor.sees("verified");
  await expect(page.locator(".edited")).toHaveCount(0);
});

test("the playground makes real capsules, and points at mistakes", async ({ visitor, page }) => {
  await page.getByText("Playground: make a capsule").click();
  const change = async (label, from, to) => {
    const field = page.getByRole("textbox", { name: label, exact: true });
    await field.fill((await field.inputValue()).replace(from, to));
    await visitor.press("Make a capsule");
  };
  await change("Request", "0.25", "9");
  await visitor.press("Approve");
  await visitor.sees("verified");
  const desk = new Desk();
  expect(desk.json("verify", desk.write("made.json", await visitor.download("Save file"))).verdict).toBe("intact");
  await change("Policy", '"active"', '"paused"');
  await expect(visitor.result).toContainText("emergency.agent_paused");
  await change("Policy", "amount_usd <= 5", "amount <= 5");
  await expect(page.getByText("there is no value input.amount")).toBeVisible();
});

test("the printed record is one page, with the hash, the key and the build", async ({ visitor, page }) => {
  for (const name of ["samples/settled.json", "capsules/forged/amount-edited.json", "capsules/emitted/allow.json"]) {
    await page.emulateMedia({ media: "screen" });
    await visitor.chooseFixtures(name);
    const record = page.locator(".record");
    await expect(record).toContainText(createHash("sha256").update(text(name)).digest("hex"));
    await expect(record).toContainText(await page.locator("#build").innerText());
    if (name.startsWith("samples")) await expect(record).toContainText(sampleKey);
    await page.emulateMedia({ media: "print" });
    expect((await page.pdf({ format: "Letter" })).toString("latin1").match(/\/Type \/Page\b/g)).toHaveLength(1);
  }
});
