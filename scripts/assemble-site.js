// Trunk's post-build hook. It makes the site's page and the single file from one template.
// Script and styles are inlined in both: that saves round trips, and lets the policy name them by hash.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { splitModule } from "./split-module.js";

const { TRUNK_STAGING_DIR: staging = "", TRUNK_DIST_DIR: previous = "" } = process.env;
const staged = (/** @type {string} */ name) => join(staging, name);
const sha256 = (/** @type {string | Buffer} */ content) => createHash("sha256").update(content);
const SINGLE_FILE = "capsule-verifier.html";
const { glue, modules } = await splitModule();

/**
 * @param {string} entry
 * @param {Record<string, unknown>} constants
 * @returns {string}
 */
function bundle(entry, constants = {}) {
  const { outputFiles } = buildSync({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome111", "firefox121", "safari16.4"],
    alias: { "capsule-site": glue },
    define: Object.fromEntries(Object.entries(constants).map(([name, value]) => [name, JSON.stringify(value)])),
    // wasm-bindgen's default path, which we never use.
    logOverride: { "empty-import-meta": "silent" },
  });
  return outputFiles.map((file) => file.text).join("");
}

const template = readFileSync(staged("index.html"), "utf8");
const fileName = (/** @type {Buffer} */ module) => `verifier-${sha256(module).digest("hex").slice(0, 12)}.wasm`;
const WASM_FILES = { main: fileName(modules.main), extras: fileName(modules.extras) };
const wasmFiles = Object.values(modules).map((module) => ({ name: fileName(module), module }));
const READER_WORKER = bundle("site/js/reader-worker.js");
const styles = bundle("static/styles/index.css");
/** @type {(BUILD_ID: string, SINGLE_FILE: boolean) => string} */
const script = (BUILD_ID, SINGLE_FILE) =>
  bundle("site/js/boot.js", { BUILD_ID, READER_WORKER, SINGLE_FILE, WASM_FILES });
const buildId = sha256(template + styles + script("", false))
  .digest("hex")
  .slice(0, 12);

/**
 * @param {{ code: string, sources: string, head: string, footer: string, data?: string }} parts
 * @returns {string}
 */
function page({ code, sources, head, footer, data = "" }) {
  const hash = (/** @type {string} */ text) => `'sha256-${sha256(text).digest("base64")}'`;
  const policy = `default-src 'none'; script-src ${hash(code)} 'wasm-unsafe-eval'; style-src ${hash(styles)}; ${sources}; base-uri 'none'; form-action 'none'`;
  /** @type {Record<string, string>} */
  const slots = {
    head: `<meta http-equiv="Content-Security-Policy" content="${policy}">${head}<style>${styles}</style>`,
    footer: `<p>Build <code id="build">${buildId}</code></p>${footer}`,
    script: `${data}<script>${code}</script>`,
  };
  return template.replace(/<!-- assemble: (\w+) -->/g, (_, slot) => slots[slot] ?? "");
}

const singleFile = page({
  code: script(buildId, true),
  sources: "img-src data:; worker-src blob:",
  head: `<link rel="icon" href="data:image/svg+xml;base64,${readFileSync(staged("icon.svg"), "base64")}">`,
  footer: "<p>This one file is the whole verifier. It needs no network.</p>",
  data: wasmFiles
    .map(
      ({ name, module }) =>
        `<script id="${name}" type="application/octet-stream">${module.toString("base64")}</script>`,
    )
    .join(""),
});
const singleFileHash = sha256(singleFile).digest("hex");
const site = page({
  code: script(buildId, false),
  sources: "img-src 'self' data:; connect-src 'self'; manifest-src 'self'; worker-src 'self' blob:",
  head: `<link rel="preload" href="${WASM_FILES.main}" as="fetch" crossorigin><link rel="icon" href="icon.svg"><link rel="manifest" href="manifest.webmanifest">`,
  footer: `<p><a href="${SINGLE_FILE}" download>Download the verifier as one file</a> to check proofs with no network. SHA-256 <code>${singleFileHash}</code></p>`,
});

writeFileSync(staged("index.html"), site);
writeFileSync(staged(SINGLE_FILE), singleFile);
writeFileSync(staged(`${SINGLE_FILE}.sha256`), `${singleFileHash}  ${SINGLE_FILE}\n`);
writeFileSync(staged("service-worker.js"), bundle("site/js/service-worker.js", { BUILD_ID: buildId, WASM_FILES }));
for (const { name, module } of wasmFiles) writeFileSync(staged(name), module);
for (const unsplit of ["capsule-site.js", "capsule-site_bg.wasm"]) rmSync(staged(unsplit));

mkdirSync(staged("proofs"));
writeFileSync(staged("proofs/index.json"), '{"format":"capsule.index.v1","proofs":[]}\n');
writeFileSync(staged("signers.json"), '{"format":"capsule.signers.v1","signers":[]}\n');
// Trunk replaces the whole folder, and what `capsule publish` put there must outlast that.
for (const name of ["proofs", "signers.json"].filter((name) => existsSync(join(previous, name)))) {
  cpSync(join(previous, name), staged(name), { recursive: true });
}
