// A month's statement, and what the user expects of a payment or a ledger.
import { expect, sampleKey, test, text } from "./support.js";

const { statement } = JSON.parse(text("samples/month.jsonl").split("\n")[0]);

test("the month is complete, prints as a record, and names the payment that is left out", async ({ visitor, page }) => {
  const audit = page.locator("[data-audit]");
  await page.getByRole("link", { name: "A whole month" }).click();
  await expect(audit.locator(".verdict")).toHaveText("Verified, and complete");
  await page.emulateMedia({ media: "print" });
  await expect(audit.getByText(statement.after.hash)).toBeVisible();
  await expect(audit.getByText("Checked at")).toBeVisible();
  await expect(audit.getByRole("textbox")).toHaveCount(0);
  await page.emulateMedia({ media: "screen" });
  await page.locator("#row-2").click();
  await visitor.sees("verified");

  await page.getByRole("link", { name: "One payment left out" }).click();
  await expect(audit).toHaveAttribute("data-audit", "failed");
  await expect(audit).toContainText(statement.capsules.at(-1).id);
});

test("a set is held to a published head, and a statement alone is not green", async ({ visitor, page }) => {
  const audit = page.locator("[data-audit]");
  await visitor.key.fill(sampleKey);
  await visitor.chooseFixtures("samples/month.jsonl");
  await page.getByText("that you expect?").click();
  for (const [head, verdict] of [
    ["12".repeat(32), "incomplete"],
    [statement.after.hash, "verified"],
    ["12", "incomplete"],
  ]) {
    await page.getByLabel("Published head").fill(head);
    await expect(audit).toHaveAttribute("data-audit", verdict);
  }
  const buffer = Buffer.from(text("samples/month.jsonl").split("\n")[0]);
  await visitor.choose({ name: "statement.json", mimeType: "application/json", buffer });
  await expect(audit).toContainText("set.missing");
});

test("a proof of another payment than the expected one does not look green", async ({ visitor, page }) => {
  await visitor.key.fill(sampleKey);
  await visitor.chooseFixtures("samples/allowed.json");
  await page.getByText("that you expect?").click();
  const colour = () => page.locator(".verdict").evaluate((it) => getComputedStyle(it).color);
  await page.getByLabel("Expected payment").fill("amount=0.250 USD, chain=base");
  await expect(visitor.result).toContainText("As you expected");
  const green = await colour();
  await page.getByLabel("Expected payment").fill("amount=25");
  await expect(visitor.result).toContainText("The amount is 0.25 USD, and you expected 25.");
  expect(await colour()).not.toBe(green);
  await page.getByLabel("Expected payment").fill("amount=0,25");
  await visitor.sees("intact");
});
