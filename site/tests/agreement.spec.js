// The page and the command line give identical reports.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { binary, fixture, scratch } from "../../e2e/support/capsule.js";
import { expect, test, text } from "./support.js";

const env = { CAPSULE_HOME: scratch() };
const receipts = readdirSync(fixture("receipts")).map((name) => `receipts/${name}`);

for (const folder of ["capsules", "sealed", "samples", "samples-v1", "acl", "x402", "ap2", "edges", ...receipts]) {
  test(`on every fixture in ${folder}`, async ({ visitor, page }) => {
    for (const listed of JSON.parse(text(`${folder}/expected.json`))) {
      const path = (name) => fixture(`${folder}/${name}`);
      const supplied = [listed.with, listed.policy, listed.audit_bundle].flat().filter(Boolean).map(path);
      const keys = [...(listed.keys ?? []), ...(listed.key_files ?? []).map((name) => text(`${folder}/${name}`))];
      const flags = [
        ...keys.map((key) => `--key=${key}`),
        ...supplied.map((file) => `--with=${relative(dirname(path(listed.file)), file)}`),
      ];
      if (listed.root) flags.push(`--root=${listed.root}`);
      const name = basename(listed.file);
      const ran = spawnSync(binary, ["verify", "--json", name, ...flags], {
        cwd: dirname(path(listed.file)),
        env,
        encoding: "utf8",
      });

      // The page keeps such a file for a proof that may follow, and gives it no verdict.
      if (JSON.parse(ran.stdout).code === "file.supporting") continue;

      // Whatever was shown before goes, so that it cannot be taken for this result.
      await page.evaluate(() => (location.hash = ""));
      await expect(visitor.result).toHaveCount(0);
      await visitor.key.fill(keys.join(" ").replaceAll("\n", " "));
      if (folder === "ap2" && name.endsWith(".jwt") && supplied.length > 0) {
        // A receipt joins the mandate that it comes with, which then leads the report.
        await visitor.choose(path(listed.file), ...supplied);
        await expect(page.locator(".supplied")).toContainText(name);
        await visitor.sees(JSON.parse(ran.stdout).verdict);
        continue;
      }
      await visitor.choose(path(listed.file));
      await expect(page.locator(".file")).toHaveText(JSON.parse(ran.stdout).file);
      // A malformed mandate waits for nothing, so a checkout that follows it is a proof of its own.
      const added = folder === "ap2" && JSON.parse(ran.stdout).checks[0]?.status === "failed" ? [] : supplied;
      if (added.length > 0) await visitor.choose(...added);
      await expect(page.locator(".chip")).toHaveCount(added.length);
      if (listed.root || (await page.getByLabel("ACL root").isVisible()))
        await page.getByLabel("ACL root").fill(listed.root ?? "");
      await visitor.sees(JSON.parse(ran.stdout).verdict);
      expect(await visitor.download("Download report"), listed.file).toBe(ran.stdout);
      // Chromium drops the eleventh download within a second.
      await page.waitForTimeout(60);
    }
  });
}

test("on every set, dropped as a folder, in JSON and in CSV", async ({ visitor, page }) => {
  const { key, sets } = JSON.parse(text("sets/expected.json"));
  await visitor.key.fill(key);
  for (const name of Object.keys(sets)) {
    const audit = (flag) =>
      spawnSync(binary, ["audit", flag, "--key", key, name], { cwd: fixture("sets"), env, encoding: "utf8" }).stdout;
    await visitor.drop(fixture(`sets/${name}`));
    await expect(page.getByRole("button", { name: `${name}/01.json` })).toBeVisible();
    expect(await visitor.download("Download JSON")).toBe(audit("--json"));
    expect(await visitor.download("Download CSV")).toBe(audit("--csv"));
    await page.waitForTimeout(150);
  }
});
