// Lets the site load with no network. The network always goes first, so a new deployment is never hidden.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
/** Several sites can share an origin, as on GitHub Pages. */
const PREFIX = `capsule ${worker.registration.scope} `;
const CACHE = PREFIX + BUILD_ID;
const SHELL = ["./", ...WASM_FILES, "signers.json", "proofs/index.json", "icon.svg", "manifest.webmanifest"];

worker.addEventListener("install", (event) => {
  const requests = SHELL.map(
    (path) => new Request(path, { cache: WASM_FILES.includes(path) ? "default" : "no-cache" }),
  );
  event.waitUntil(
    caches
      .open(CACHE)
      .then((cache) => cache.addAll(requests))
      .then(() => worker.skipWaiting()),
  );
});

worker.addEventListener("activate", (event) => {
  const dropOthers = async () => {
    const stale = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
    await Promise.all(stale.map((name) => caches.delete(name)));
    await worker.clients.claim();
  };
  event.waitUntil(dropOthers());
});

/**
 * @param {Request} request
 * @returns {Promise<Response>}
 */
async function respond(request) {
  // A query may hold a capsule, which neither the server nor the cache needs.
  const address = request.url.split(/[?#]/)[0] ?? "";
  const key = address.replace(/index\.html$/, "");
  const cache = await caches.open(CACHE);
  const cached = await cache.match(key);
  // A module's name holds its hash, so it cannot be stale.
  if (cached && WASM_FILES.some((name) => address.endsWith(name))) return cached;
  try {
    const response = await fetch(address, { cache: "no-cache", redirect: request.redirect });
    // A newer page needs a newer module, so only its own worker may store it.
    if (response.ok && key !== worker.registration.scope) await cache.put(key, response.clone()).catch(() => {});
    return response;
  } catch {
    return cached ?? Response.error();
  }
}

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(worker.registration.scope))
    event.respondWith(respond(request));
});
