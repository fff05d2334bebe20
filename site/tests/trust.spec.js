// Expected keys and known signers.
import { createPublicKey } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { strToU8, zipSync } from "fflate";
import { Desk, fixture } from "../../e2e/support/capsule.js";
import { expect, sampleKey, test, text } from "./support.js";

test("the verdict follows the file and the key, whichever came first", async ({ visitor, page }) => {
  await visitor.chooseFixtures("samples/allowed.json");
  await expect(visitor.result).toContainText("6 of 6 checks passed");
  await expect(visitor.result.getByRole("button", { name: /trust|keep/i })).toHaveCount(0);
  await visitor.key.fill(` 0x${sampleKey.toUpperCase()} `);
  await visitor.sees("verified");
  await visitor.chooseFixtures("samples/forged.json");
  await visitor.sees("failed");
  await visitor.key.fill(sampleKey.slice(1));
  await expect(page.getByText("63 hex digits")).toBeVisible();
  await visitor.sees("intact");
  await visitor.drop(fixture("samples/sample-key.txt"));
  await expect(visitor.key).toHaveValue(sampleKey);
  await visitor.sees("failed");
});

test("a key in the sender's folder confirms nothing", async ({ visitor, page }) => {
  const folder = new Desk().path("sent");
  for (const name of ["allowed.json", "sample-key.txt"]) cpSync(fixture(`samples/${name}`), `${folder}/${name}`);
  await visitor.drop(folder);
  await visitor.sees("intact");
  await expect(page.locator(".passed-over")).toContainText("so it is not used");
  await expect(visitor.key).toHaveValue("");
});

test("no file replaces the user's key", async ({ visitor, page }) => {
  const desk = Desk.initialised();
  const capsule = desk.path(desk.emit().capsule);
  const pem = createPublicKey(desk.text("home/key.pem")).export({ type: "spki", format: "pem" });
  await visitor.key.fill(sampleKey);
  await visitor.choose(capsule, desk.write("key.pem", pem));
  await expect(page.locator(".passed-over")).toContainText("key.pem");
  await visitor.sees("failed");
  const stored = zipSync({ "key.pem": strToU8(`\n${pem}`), "capsule.json": readFileSync(capsule) }, { level: 0 });
  await visitor.choose(desk.write("mail.zip", stored));
  await expect(page.locator(".passed-over")).toContainText("mail.zip/key.pem");
  await visitor.sees("failed");
  await expect(visitor.key).toHaveValue(sampleKey);
  await visitor.choose(desk.write("capsule-2.json", desk.key));
  await expect(page.getByText("A key in capsule-2.json does not replace it")).toBeVisible();
  await expect(visitor.key).toHaveValue(sampleKey);
});

test("a key from a file says so while it counts, and one that came with a proof never counts", async ({
  visitor,
  page,
}) => {
  const source = page.getByText("The expected key is from sample-key.txt");
  await visitor.chooseFixtures("samples/allowed.json", "samples/sample-key.txt");
  await expect(page.locator(".passed-over")).toContainText("A key that comes with the proofs confirms nothing");
  await visitor.sees("intact");
  await expect(source).toHaveCount(0);
  await visitor.chooseFixtures("samples/sample-key.txt");
  await visitor.sees("verified");
  await visitor.chooseFixtures("samples/forged.json");
  await visitor.sees("failed");
  await expect(source).toBeVisible();
});

test("known signers are kept, exported, removed and imported", async ({ visitor, page, site }) => {
  await visitor.key.fill(sampleKey);
  await page.getByLabel("Keep it under a name").fill("Acme");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Keep it under a name")).toHaveValue("");
  await visitor.open(site);
  await visitor.chooseFixtures("samples/allowed.json");
  await expect(visitor.result).toContainText("signed by Acme");
  await visitor.key.fill("a key with a typo");
  await visitor.sees("intact");
  await visitor.key.clear();

  await page.getByText("Known signers (1)").click();
  const desk = new Desk();
  desk.run("trust", "import", desk.write("exported.json", await visitor.download("Export signers")));
  expect(desk.run("verify", fixture("samples/allowed.json")).status).toBe(0);
  await visitor.press("Remove Acme");
  await visitor.sees("intact");
  await visitor.press("Import signers");
  await page.getByLabel("A signers.json to import").setInputFiles(desk.path("home/signers.json"));
  await visitor.sees("verified");
});

test("a stored list of the first format is used, and a newer one is left alone", async ({ visitor, page, site }) => {
  const newer = '{"format":"capsule.signers.v2"}';
  for (const [stored, verdict] of [
    [text("home-v1/signers.json"), "verified"],
    [newer, "intact"],
  ]) {
    await page.evaluate((json) => localStorage.setItem("capsule.signers", json), stored);
    await visitor.open(site);
    await visitor.chooseFixtures("samples-v1/allowed.json");
    await visitor.sees(verdict);
  }
  await visitor.key.fill(sampleKey);
  await page.getByLabel("Keep it under a name").fill("Acme");
  await visitor.press("Keep");
  expect(await page.evaluate(() => localStorage.getItem("capsule.signers"))).toBe(newer);
  await page.getByText("Known signers (0)").click();
  await visitor.press("Reset the list");
  await visitor.press("Keep");
  await expect(page.getByText("Known signers (1)")).toBeVisible();
});

test("a dropped list is imported, a double click removes one, and that can be undone", async ({ visitor, page }) => {
  const signers = [
    { name: "A", keys: ["1", "2"] },
    { name: "B", keys: ["3"] },
    { name: "C", keys: ["4"] },
  ];
  for (const signer of signers) signer.keys = signer.keys.map((digit) => digit.repeat(64));
  const list = new Desk().write("signers.json", { format: "capsule.signers.v1", signers });
  await page.getByText("Known signers (0)").click();
  await visitor.press("Import signers");
  await visitor.dropAt(await page.getByLabel("A signers.json to import").boundingBox(), list);
  const [names, keys] = [page.locator(".signers b"), page.locator(".signers code")];
  await expect(names).toHaveText(["A", "B", "C"]);
  await expect(visitor.key).toHaveValue("");

  await page.getByRole("button", { name: "Remove B" }).dblclick({ delay: 80 });
  await expect(names).toHaveText(["A", "C"]);
  await visitor.press("Undo");
  await expect(names).toHaveText(["A", "C", "B"]);
  await visitor.press("Remove this key");
  await expect(keys).toHaveText([/^2/, /^4/, /^3/]);
});

test("an import says what it did to the signers that were known", async ({ visitor, page }) => {
  const [first, second] = ["1", "2"].map((digit) => digit.repeat(64));
  const importList = (signer) => {
    const list = new Desk().write("signers.json", { format: "capsule.signers.v1", signers: [signer] });
    return page.getByLabel("A signers.json to import").setInputFiles(list);
  };
  await page.getByText("Known signers (0)").click();
  await visitor.press("Import signers");
  await importList({ name: "A", keys: [first, second] });
  await expect(page.getByText("Imported 1 signer.", { exact: true })).toBeVisible();
  await importList({ name: "B", keys: [first], revoked: [second] });
  await expect(page.getByText(`The key ${second} of A is now revoked. B now holds a key of A`)).toBeVisible();
});

test("key files that are chosen together keep their revocations", async ({ visitor }) => {
  const signers = [{ name: "Acme", keys: ["1".repeat(64)], revoked: [sampleKey] }];
  const list = new Desk().write("signers.json", { format: "capsule.signers.v1", signers });
  const commented = new Desk().write("jwks.txt", `${text("ap2/jwks.json")}\n# from the bank\n`);
  await visitor.choose(fixture("samples/sample-key.txt"), commented, list);
  await expect(visitor.key).not.toHaveValue("");
  await visitor.chooseFixtures("samples/allowed.json");
  await visitor.sees("incomplete");
});

test("a proof that is dropped on the closed list is checked", async ({ visitor, page }) => {
  const card = page.getByText("Known signers (0)");
  await card.scrollIntoViewIfNeeded();
  await visitor.dropAt(await card.boundingBox(), fixture("samples/edited.json"));
  await visitor.sees("failed");
});
