// Many proofs at once.
import { strToU8, zipSync } from "fflate";
import { referenceLog } from "../../bench/reference-log.js";
import { Desk, fixture, usd } from "../../e2e/support/capsule.js";
import { expect, inMemory, test, text } from "./support.js";

const { key } = JSON.parse(text("sets/expected.json"));
const set = [1, 2, 3].map((number) => JSON.stringify(JSON.parse(text(`sets/clean/0${number}.json`))));

test("a ZIP, an array, JSON Lines and files of one name give the same totals", async ({ visitor, page }) => {
  const zipped = Object.fromEntries(set.map((capsule, index) => [`${index}/c.json`, strToU8(capsule)]));
  await visitor.key.fill(key);
  for (const files of [
    [inMemory("set.zip", zipSync({ ...zipped, ".DS_Store": strToU8("x"), "__MACOSX/._c.json": strToU8("x") }))],
    [inMemory("array.json", `[${set}]`)],
    [inMemory("lines.jsonl", Buffer.from(`\ufeff${set.join("\r\n")}`, "utf16le"))],
    set.map((capsule) => inMemory("same.json", capsule)),
  ]) {
    await visitor.choose(...files);
    await expect(page.locator("tr[data-verdict=verified]").filter({ hasText: files[0].name })).toHaveCount(3);
    await expect(page.locator("[data-audit=verified] .tiles")).toContainText("1.50 USD");
  }
});

test("the table puts problems first, sorts, filters and opens a row", async ({ visitor, page }) => {
  await visitor.drop(
    fixture("sets/over-daily-cap"),
    fixture("samples/edited.json"),
    fixture("capsules/resaved/empty.json"),
  );
  await expect(page.locator(".findings")).toContainText("set.budget_exceeded");
  await expect(page.getByRole("img", { name: "Over the cap on 2026-11-03: 3.01 USD, cap 3.00 USD" })).toBeVisible();
  await expect(page.locator(".bar.over")).toHaveCount(1);
  const rows = page.locator("tr[data-verdict]");
  await expect(rows.first()).toHaveAttribute("data-verdict", "failed");
  await visitor.key.fill(key);
  await expect(page.locator(".banner")).toContainText("7 verified");
  await expect(page.locator(".causes")).toContainText(/1 proof failed: .*1 proof unreadable: The file is empty/);

  await visitor.press("USD");
  await expect(rows.nth(1)).toContainText("07.json");
  await page.getByLabel("Filter by").fill("Verified 03.json");
  await expect(rows).toHaveCount(1);
  await visitor.press("over-daily-cap/03.json");
  await visitor.sees("verified");
  await expect(visitor.result.locator(".findings")).toContainText("set.budget_exceeded");
  await visitor.press("Back to all proofs");
  await expect(rows).toHaveCount(1);
  await expect(page.getByRole("button", { name: "03.json" })).toBeFocused();
});

test("a row opens with the verdict that it shows", async ({ visitor, page }) => {
  const chain = text("receipts/scopeblind/chain-middle-removed.jsonl").trim();
  const latin1 = set[1].replace('"generated_at"', '"\xe9":0,"generated_at"');
  const lines = Buffer.concat([Buffer.from(`${chain}\n${set[0]}\n`), Buffer.from(latin1, "latin1")]);
  for (const file of [inMemory("mixed.jsonl", lines), inMemory("mixed.zip", zipSync({ "in.jsonl": lines }))]) {
    await visitor.key.fill(`${key} ${text("receipts/scopeblind/key.hex").trim()}`);
    await visitor.choose(file);
    const rows = page.locator("tr[data-verdict]").filter({ hasText: file.name });
    await expect(rows.first()).toHaveAttribute("data-verdict", "unreadable");
    for (const row of await rows.all()) {
      const verdict = await row.getAttribute("data-verdict");
      await row.getByRole("button").click();
      await visitor.sees(verdict);
      await visitor.press("Back to all proofs");
    }
  }
});

test("a file that is dropped after a large folder is the one that is shown", async ({ visitor, page }) => {
  const desk = new Desk();
  for (let index = 0; index < 1500; index++) desk.write(`${index}.json`, "{}");
  await visitor.drop(desk.folder);
  await visitor.drop(fixture("samples/allowed.json"));
  await visitor.sees("intact");
  // Long enough for a listing that was still under way to end.
  await page.waitForTimeout(3000);
  await visitor.sees("intact");
});

test("a long audit shows progress and can be cancelled", async ({ visitor, page }) => {
  const capsule = strToU8(JSON.stringify(referenceLog(1).capsule(1)));
  const files = Object.fromEntries(Array.from({ length: 8000 }, (_, index) => [`${index}.json`, capsule]));
  await visitor.choose(inMemory("many.zip", zipSync(files, { level: 1 })));
  await expect(page.getByText(/^[1-9][\d,]+ of 8,000 proofs checked/)).toBeVisible();
  await visitor.press("Cancel");
  await expect(page.locator("#result > *")).toHaveCount(0);
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("intact");
});

test("the filter finds what the table shows, and files sort as people count", async ({ visitor, page }) => {
  const desk = Desk.initialised();
  const { id } = desk.emit(usd("1.5"));
  desk.run("record", id, "--state", "failed", "--out", "10.json");
  desk.emit(usd("2"), "--out", "9.json");
  await visitor.choose(
    desk.path("10.json"),
    desk.path("9.json"),
    ...["samples/edited.json", "receipts/signet/v1.json"].map(fixture),
  );
  const files = page.locator("tr[data-verdict] button");
  await visitor.press("File");
  await expect(files).toHaveText(["9.json", "10.json", "edited.json", "v1.json"]);
  const time = await page.locator("tr", { hasText: "9.json" }).locator("td").nth(4).innerText();
  for (const [words, found] of [
    ["failed", ["edited.json"]],
    ["did not go through", ["10.json"]],
    ["signet.receipt called the tool", ["v1.json"]],
    [`${time} 9.json`, ["9.json"]],
  ]) {
    await page.getByLabel("Filter by").fill(words);
    await expect(files).toHaveText(found);
  }
  await expect(page.locator(".banner")).toContainText("JSON and CSV hold all 4 proofs, whatever the filter");
  await visitor.key.fill(key);
  await expect(page.locator(".causes")).toContainText("a different key from the one you expected");
});

test("a zipped job with a README is that job's result", async ({ visitor, page }) => {
  const job = ["bundle", "taskspec", "deliverable"].map((name) => [
    `${name}.json`,
    strToU8(text(`acl/valid-approved/${name}.json`)),
  ]);
  await visitor.choose(inMemory("job.zip", zipSync({ ...Object.fromEntries(job), "README.md": strToU8("# The job") })));
  await visitor.sees("intact");
  await expect(page.locator(".passed-over")).toContainText("job.zip/README.md");
});
