import { readFileSync } from "node:fs";
import { test as base, expect } from "@playwright/test";
import { fixture, root } from "../../e2e/support/capsule.js";
import { serve } from "../../scripts/serve.js";

export { expect };
export const dist = `${root}dist`;
export const text = (name) => readFileSync(fixture(name), "utf8");
export const sampleKey = text("samples/sample-key.txt").trim();
export const inMemory = (name, content) => ({
  name,
  mimeType: "application/octet-stream",
  buffer: Buffer.from(content),
});

/** What a user does on the page. */
export class Visitor {
  constructor(page) {
    this.page = page;
    this.result = page.locator("article[data-verdict]");
    this.key = page.getByLabel("Expected signer key");
  }

  async open(url) {
    await this.page.goto(url);
    await this.page.locator("body[data-warm]").waitFor();
    return this;
  }

  choose = (...files) => this.page.locator("#files").setInputFiles(files);
  chooseFixtures = (...names) => this.choose(...names.map(fixture));
  press = (name) => this.page.getByRole("button", { name, exact: true }).first().click();
  sees = (verdict) => expect(this.result).toHaveAttribute("data-verdict", verdict);

  /** A drop of real files or folders, through the browser's own drag machinery. */
  drop = (...paths) => this.dropAt({ x: 0, y: 295 }, ...paths);

  async dropAt({ x, y }, ...paths) {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: paths, dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", { type, x: x + 5, y: y + 5, data });
  }

  async download(button) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.press(button)]);
    return readFileSync(await download.path(), "utf8");
  }
}

export const test = base.extend({
  site: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const server = await serve(dist);
      await use(server.url);
      server.close();
    },
    { scope: "worker" },
  ],
  /** On the open page. A script error or a breach of the content security policy fails the test. */
  visitor: async ({ page, site }, use) => {
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.stack));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await use(await new Visitor(page).open(site));
    expect(errors).toEqual([]);
  },
});
