// Each view has an address.
import { fixture } from "../../e2e/support/capsule.js";
import { expect, test, text } from "./support.js";

const { key } = JSON.parse(text("sets/expected.json"));

test("Back and Forward go between landing page, result, audit and row, and lose nothing", async ({ visitor, page }) => {
  const audit = page.locator("[data-audit=verified]");
  await visitor.key.fill(key);
  await visitor.chooseFixtures("sets/clean/02.json");
  await visitor.sees("verified");
  await visitor.drop(fixture("sets/clean"));
  await visitor.press("clean/03.json");
  await expect(page.locator(".file")).toHaveText("clean/03.json");
  expect(new URL(page.url()).hash).toMatch(/^#files=\d+&row=2$/);

  await page.goBack();
  await expect(audit).toBeVisible();
  await page.goBack();
  await expect(page.locator(".file")).toHaveText("02.json");
  await page.goBack();
  await expect(page.locator("#result > *")).toHaveCount(0);
  for (let step = 0; step < 3; step++) await page.goForward();
  await expect(page.locator(".file")).toHaveText("clean/03.json");
  await visitor.sees("verified");
  await expect(visitor.key).toHaveValue(key);
});

test("after a reload the page says that it has forgotten the files", async ({ visitor, page }) => {
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("intact");
  await page.reload();
  await expect(page.getByText("Choose yours again")).toBeVisible();
  await expect(visitor.result).toHaveCount(0);
});

test("typing makes one entry, after what was there", async ({ visitor, page }) => {
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("intact");
  await visitor.press("Paste");
  await page.keyboard.type("{abc", { delay: 50 });
  await visitor.sees("unreadable");
  await page.goBack();
  await visitor.sees("intact");
});
