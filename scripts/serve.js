// Serves a folder on loopback: `node scripts/serve.js FOLDER PORT`. The tests and the bench use it too.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { unescape } from "node:querystring";
import { fileURLToPath } from "node:url";
import sirv from "sirv";

/**
 * @param {string} folder
 * @param {import("sirv").Options & { port?: number, intercept?: (...args: Parameters<import("node:http").RequestListener>) => unknown }} options
 * `intercept` may take a request, and then gives something true.
 * @returns {Promise<{ url: string, close(): void }>}
 */
export async function serve(folder, { port = 0, intercept, ...options } = {}) {
  const files = sirv(folder, { dev: true, etag: true, ...options });
  const server = createServer((request, response) => {
    const [, path = "", query] = /^\/*([^?]*)(.*)$/.exec(request.url ?? "") ?? [];
    // A page's own files are found by relative addresses, which need the final slash.
    const isFolder =
      /[^/]$/.test(path) && !/\.\.|\\/.test(path) && existsSync(join(folder, unescape(path), "index.html"));
    if (isFolder) response.writeHead(301, { location: `/${path}/${query}` }).end();
    else if (!intercept?.(request, response)) files(request, response);
  }).listen(port, "127.0.0.1");
  await once(server, "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}/`, close: () => void server.close().closeAllConnections() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [folder = "dist", port = "8080"] = process.argv.slice(2);
  console.log(`Serving ${folder} at ${(await serve(folder, { port: Number(port) })).url}`);
}
