// The main flows in WebKit, hosted and from disk. Playwright drives only its own build, so this speaks WebDriver.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { pathToFileURL } from "node:url";
import { fixture } from "../../e2e/support/capsule.js";
import { dist, expect, sampleKey, test } from "./support.js";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test("samples, files, keys, sets, history and the playground work in WebKit", async ({ site }) => {
  const port = await freePort();
  const driver = spawn("xvfb-run", ["--auto-servernum", "WebKitWebDriver", `--port=${port}`], {
    detached: true,
    stdio: "ignore",
  });
  const send = async (path, body, method = "POST") => {
    const { value } = await (
      await fetch(`http://127.0.0.1:${port}${path}`, { method, body: JSON.stringify(body) })
    ).json();
    if (value?.error) throw new Error(`${path}: ${value.error} ${value.message}`);
    return value;
  };
  try {
    await expect(() => send("/status", undefined, "GET")).toPass();
    const { sessionId } = await send("/session", { capabilities: { alwaysMatch: { timeouts: { implicit: 15_000 } } } });
    const command = (path, body = {}) => send(`/session/${sessionId}${path}`, body);
    const find = async (using, value) => Object.values(await command("/element", { using, value }))[0];
    const run = (script, ...args) => command("/execute/sync", { script, args });
    const shows = (selector, words) =>
      expect
        .poll(() => run("return document.querySelector(arguments[0])?.textContent ?? ''", selector))
        .toContain(words);
    const type = async (selector, text) => command(`/element/${await find("css selector", selector)}/value`, { text });
    const choose = (...names) => type("#files", names.map(fixture).join("\n"));
    const press = async (words) => command(`/element/${await find("xpath", `//*[text()="${words}"]`)}/click`);

    for (const url of [site, pathToFileURL(`${dist}/capsule-verifier.html`).href]) {
      await command("/url", { url });
      await press("Edited amount");
      await shows("[data-verdict=failed]", "not the one that was signed");
      await choose("capsules/resaved/utf16-powershell.json");
      await shows("[data-verdict=intact]", "buyer-01");
      await choose("sets/nonce-replayed/01.json", "sets/nonce-replayed/02.json");
      await shows("[data-audit=failed]", "set.nonce_replay");
      await command("/back");
      await shows("[data-verdict=intact]", "buyer-01");
      await type("#key", sampleKey);
      await choose("samples/settled.json");
      await shows("[data-verdict=verified]", "12.50 USD");
      await press("Playground: make a capsule");
      await press("Make a capsule");
      await shows(".playground [data-verdict=verified]", "throwaway key");
    }
    await send(`/session/${sessionId}`, undefined, "DELETE");
  } finally {
    process.kill(-driver.pid);
  }
});
