// Very large input, in a browser whose memory is capped.
import { truncateSync } from "node:fs";
import { deflateRawSync } from "node:zlib";
import { zipSync } from "fflate";
import { Desk } from "../../e2e/support/capsule.js";
import { chromiumOptions } from "../../scripts/browsers.js";
import { expect, inMemory, test } from "./support.js";

/** 400 MiB of WebAssembly memory. */
const MOST_PAGES = 6400;
test.use({
  launchOptions: {
    ...chromiumOptions,
    args: [`--js-flags=--wasm-max-mem-pages=${MOST_PAGES} --max-old-space-size=400`],
  },
});

test("input past a limit is refused under a memory cap, and the page works on", async ({ visitor, page, site }) => {
  const overCap = page.evaluate((initial) => new WebAssembly.Memory({ initial }), MOST_PAGES + 1);
  await expect(overCap).rejects.toThrow("RangeError");
  const desk = new Desk();
  const sparse = (name, size) => (truncateSync(desk.write(name, "{"), size), desk.path(name));
  const zeros = new Uint8Array(65 << 20);
  for (const [bring, words] of [
    [() => visitor.choose(sparse("large.json", 65 << 20)), "64 MiB"],
    [() => visitor.choose(sparse("huge.json", 3 * 2 ** 30)), "256 MiB"],
    [() => visitor.choose(inMemory("deep.json", "[".repeat(1e6))), "127 levels"],
    [() => visitor.choose(desk.write("deeper.json", "[".repeat(60 << 20))), "127 levels"],
    [() => visitor.choose(desk.write("wide.json", `[${"0,".repeat(30 << 20)}0]`)), "values"],
    [() => page.goto(`${site}#proof=${deflateRawSync(zeros).toString("base64url")}`), "unpacks to more"],
    [() => visitor.choose(inMemory("bomb.zip", zipSync({ "a.json": zeros }, { level: 1 }))), "64 MiB"],
  ]) {
    await bring();
    await expect(visitor.result).toContainText(words);
    await visitor.chooseFixtures("samples/allowed.json");
    await visitor.sees("intact");
  }
});

test("a large file is read whole, and has the hash of its bytes", async ({ visitor, page }) => {
  const desk = Desk.initialised();
  const capsule = desk.text(desk.emit({}, "--ens-name", "😀.eth").capsule);
  const padded = " ".repeat(5 << 20) + capsule;
  for (const [name, content] of Object.entries({
    "ascii.json": padded.replaceAll("😀", "\\ud83d\\ude00"),
    "utf8.json": padded,
    "marked.json": `\ufeff${padded}`,
    "utf16.json": Buffer.from(`\ufeff${padded}`, "utf16le"),
  })) {
    await visitor.choose(desk.write(name, content));
    await expect(page.locator(".file")).toHaveText(name);
    await visitor.sees("intact");
    await expect(page.locator(".record")).toContainText(desk.json("verify", name).sha256);
  }
});
