// Lets the site load with no network, or a bad one. The network always goes first, so a new deployment is not hidden.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
/** Several sites can share an origin, as on GitHub Pages. */
const PREFIX = `capsule ${worker.registration.scope} `;
const CACHE = PREFIX + BUILD_ID;
const SHELL = ["./", ...WASM_FILES, "icon.svg", "manifest.webmanifest"];
/** Milliseconds to wait for the host, where there is a copy. */
const PATIENCE = 1200;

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
 * @param {string} address
 * @returns {Promise<Response>}
 */
async function respond(request, address) {
  const cached = await (await caches.open(CACHE)).match(address.replace(/index\.html$/, ""));
  // A module's name holds its hash, so it cannot be stale.
  if (cached && WASM_FILES.some((name) => address.endsWith(name))) return cached;
  const fresh = fetch(address, { cache: "no-cache", redirect: request.redirect });
  if (!cached) return fresh;
  const whole = fresh.then(async (response) => {
    await response.clone().arrayBuffer();
    return response.status >= 500 || response.status === 429 ? cached : response;
  });
  /** @type {Promise<Response>} */
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE, cached));
  return Promise.race([whole.catch(() => cached), late]);
}

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  // A query may hold a capsule, which neither the server nor the cache needs.
  const address = request.url.split(/[?#]/)[0] ?? "";
  const path = address.replace(worker.registration.scope, "") || "./";
  // The page keeps proofs and lists itself, so that it can say when one is an old copy.
  if (request.method === "GET" && [...SHELL, "index.html"].includes(path)) event.respondWith(respond(request, address));
});
