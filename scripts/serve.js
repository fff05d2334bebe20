// Serves a folder on loopback: `node scripts/serve.js FOLDER PORT`. The tests and the bench use it too.
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import sirv from "sirv";

/**
 * @param {string} folder
 * @param {import("sirv").Options & { port?: number }} options
 * @returns {Promise<{ url: string, close(): void }>}
 */
export async function serve(folder, { port = 0, ...options } = {}) {
  const server = createServer(sirv(folder, { dev: true, etag: true, ...options })).listen(port, "127.0.0.1");
  await once(server, "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}/`, close: () => void server.close().closeAllConnections() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [folder = "dist", port = "8080"] = process.argv.slice(2);
  console.log(`Serving ${folder} at ${(await serve(folder, { port: Number(port) })).url}`);
}
