// What a result shows, and what can be done with it.
import { createHash } from "node:crypto";
import { referenceLog } from "../../bench/reference-log.js";
import { Desk } from "../../e2e/support/capsule.js";
import { expect, inMemory, sampleKey, test, text } from "./support.js";

test("a result explains its checks, its policy and what is unsigned", async ({ visitor, page }) => {
  await visitor.chooseFixtures("capsules/emitted/allow.json");
  await expect(page.locator(".checks h3")).toHaveText(["Checks", "Further checks"]);
  await expect(page.locator(".checks > div").first().locator(".check")).toHaveCount(6);
  await page.getByText("Request hash", { exact: true }).click();
  await expect(
    page.getByText(JSON.parse(text("capsules/emitted/allow.json")).request.request_hash).first(),
  ).toBeVisible();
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
  await expect(page.locator(".verdict")).toBeFocused();
  await expect(page.locator("#announcement")).toContainText("Verified. Payment allowed");
  for (const name of [/^request/, /^aprp/, /^amount/, 'Edit "0.25"']) await tabTo(name);
  await page.getByLabel("New value of /request/aprp/amount/value").fill("900");
  await page.keyboard.press("Enter");
  await visitor.sees("failed");
  await expect(page.locator(".edited")).toContainText(/Edited copy.*Request hash/);
  await expect(page.locator("#announcement")).toContainText("Failed.");
  await expect(page.getByRole("button", { name: 'Edit "900"' })).toBeFocused();
  expect(JSON.parse(await visitor.download("Save file")).request.aprp.amount.value).toBe("900");
  await page.getByRole("button", { name: "Undo" }).press("Enter");
  await visitor.sees("verified");
  await expect(page.locator(".edited")).toHaveCount(0);
});

test("the playground makes real capsules, and points at mistakes", async ({ visitor, page }) => {
  const result = page.locator(".playground [data-verdict]");
  await visitor.key.fill(sampleKey);
  await page.getByText("Playground: make a capsule").click();
  const change = async (label, from, to) => {
    const field = page.getByRole("textbox", { name: label, exact: true });
    await field.fill((await field.inputValue()).replace(from, to));
    await visitor.press("Make a capsule");
  };
  await change("Request", "0.25", "9");
  await visitor.press("Approve");
  await expect(result).toHaveAttribute("data-verdict", "verified");
  await expect(result).toBeInViewport();
  const desk = new Desk();
  expect(desk.json("verify", desk.write("made.json", await visitor.download("Save file"))).verdict).toBe("intact");
  await change("Policy", '"active"', '"paused"');
  await expect(result).toContainText(/denied because.*paused/);
  await visitor.press("Open the full result");
  await visitor.sees("verified");
  await change("Policy", "amount_usd <= 5", "amount <= 5");
  await expect(page.getByText("there is no value input.amount")).toBeVisible();
  await expect(result).toHaveCount(0);
  await change("Policy", /.*/s, "");
  await expect(page.locator(".playground .problem")).toHaveText(/^In the Policy box, (?!.*file)/);
});

test("the printed record is one page, with the hash, the key and the build", async ({ visitor, page }) => {
  for (const name of ["samples/settled.json", "capsules/forged/amount-edited.json", "capsules/emitted/allow.json"]) {
    await page.emulateMedia({ media: "screen" });
    await visitor.chooseFixtures(name);
    const record = page.locator(".record");
    await expect(record).toContainText(createHash("sha256").update(text(name)).digest("hex"));
    await expect(record).toContainText(await page.locator("#build").innerText());
    if (name.startsWith("samples")) await expect(visitor.result).toContainText(sampleKey);
    await page.emulateMedia({ media: "print" });
    await expect(page.getByRole("button")).toHaveCount(0);
    expect((await page.pdf({ format: "Letter" })).toString("latin1").match(/\/Type \/Page\b/g)).toHaveLength(1);
  }
});

test("an edited value stands beside its signed copy, and no innocent value is marked", async ({ visitor, page }) => {
  await page.getByRole("link", { name: "Edited amount" }).click();
  await expect(page.locator(".changes")).toContainText(/signed.*0\.25.*in this file.*4\.25/);
  await expect(page.locator(".changes")).toBeInViewport({ ratio: 1 });
  await expect(page.locator(".at-fault")).toHaveText([/^value.*4\.25/]);

  await visitor.choose(inMemory("status.json", text("samples/allowed.json").replace('"not_called"', '"succeeded"')));
  await expect(page.locator(".changes")).toContainText(/not_called.*succeeded/);
  await expect(page.locator(".at-fault")).toHaveText([/^status/]);

  await visitor.choose(inMemory("task.json", text("samples/allowed.json").replace("market-report-7", "another")));
  await expect(page.locator(".banner")).toContainText("cannot tell which value");
  await expect(page.locator(".at-fault > .leaf")).toHaveCount(0);
});

test("the banner says what became of a payment, and a long value is copied whole", async ({
  visitor,
  page,
  context,
}) => {
  const desk = Desk.initialised();
  const { id, capsule } = desk.emit();
  desk.run("record", id, "--state", "failed");
  await visitor.choose(desk.path(capsule));
  await expect(page.locator(".decision")).toHaveText(["Payment allowed", "Payment failed"]);
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await visitor.press("Copy Payee");
  await expect(page.getByRole("button", { name: "Copied Payee" })).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`0x${"5a1e".repeat(10)}`);
});
