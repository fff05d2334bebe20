// Trunk's post-build hook. It adds the engine, and makes the site's page and the single file from one template.
// Scripts and styles are inlined in both: that saves round trips, and lets the policy name them by hash.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { bind, buildEngine, optimise } from "./modules.js";

// `make preview` runs it without Trunk, on modules that it has compiled itself.
const { PREVIEW_DIR: preview, TRUNK_STAGING_DIR: staging = preview ?? "", TRUNK_DIST_DIR: previous } = process.env;
const staged = (/** @type {string} */ name) => join(staging, name);
const sha256 = (/** @type {string | Buffer} */ content) => createHash("sha256").update(content);
const SINGLE_FILE = "capsule-verifier.html";

/**
 * @param {string} entry
 * @param {{ alias?: Record<string, string>, define?: Record<string, string> }} options
 * @returns {string}
 */
function bundle(entry, options = {}) {
  const { outputFiles } = buildSync({
    ...options,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome111", "firefox121", "safari16.4"],
    // wasm-bindgen's default path, which we never use.
    logOverride: { "empty-import-meta": "silent" },
  });
  return outputFiles.map((file) => file.text).join("");
}

/** @typedef {{ id: string, script: string, module: Buffer, file: string }} Program A module, and the script that runs it. */

/** @type {(id: string, script: string, path: string) => Program} */
function program(id, script, path) {
  const module = readFileSync(path);
  return { id, script, module, file: `verifier-${sha256(module).digest("hex").slice(0, 12)}.wasm` };
}

/** @param {"small" | "full"} build */
function engine(build) {
  const { glue, module } = preview ? bind("capsule_engine", "preview") : buildEngine(build);
  return program(`${build}-engine`, bundle("site/js/engine-worker.js", { alias: { "capsule-engine": glue } }), module);
}

const fromTrunk = { glue: staged("capsule-site.js"), module: staged("capsule-site_bg.wasm") };
const app = preview ? bind("capsule_site", "preview") : { ...fromTrunk, module: optimise(fromTrunk.module, "-Oz") };
const boot = program("boot", bundle("site/js/boot.js", { alias: { "capsule-site": app.glue } }), app.module);
const full = engine("full");
const small = preview ? { ...full, id: "small-engine" } : engine("small");
const programs = [boot, small, full];
const template = readFileSync(staged("index.html"), "utf8");
// Inline, because a browser asks for an icon file again at each change of address.
const icon = `data:image/svg+xml;base64,${readFileSync(staged("icon.svg"), "base64")}`;
const styles = bundle("static/styles/index.css");
const buildId = sha256([template, styles, ...programs.map(({ script, file }) => script + file)].join(""))
  .digest("hex")
  .slice(0, 12);

/**
 * @param {{ engines: Program[], address: (program: Program) => string, sources: string, head: string, footer: string }} parts
 * @returns {string}
 */
function page({ engines, address, sources, head, footer }) {
  const hash = (/** @type {string} */ text) => `'sha256-${sha256(text).digest("base64")}'`;
  const policy = `default-src 'none'; script-src ${hash(boot.script)} 'wasm-unsafe-eval'; style-src ${hash(styles)}; ${sources}; base-uri 'none'; form-action 'none'`;
  /** @type {(it: Program) => string} */
  const script = (it) =>
    `<script id="${it.id}" data-module="${address(it)}"${it === boot ? "" : ' type="text/plain"'}>${it.script}</script>`;
  /** @type {Record<string, string>} */
  const slots = {
    head: `<meta http-equiv="Content-Security-Policy" content="${policy}">${head}<link rel="icon" href="${icon}"><style>${styles}</style>`,
    footer: `<p>Build <code id="build">${buildId}</code></p>${footer}`,
    script: [...engines, boot].map(script).join(""),
  };
  return template.replace(/<!-- assemble: (\w+) -->/g, (_, slot) => slots[slot] ?? "");
}

const singleFile = page({
  engines: [full],
  address: ({ module }) => `data:application/wasm;base64,${module.toString("base64")}`,
  sources: "img-src data:; connect-src data:; worker-src blob:",
  head: "",
  footer: '<p id="single-file">This one file is the whole verifier. It needs no network.</p>',
});
const singleFileHash = sha256(singleFile).digest("hex");
const preloads = [boot, small].map(({ file }) => `<link rel="preload" href="${file}" as="fetch" crossorigin>`);
const site = page({
  engines: [small, full],
  address: ({ file }) => file,
  sources: "img-src 'self' data:; connect-src 'self'; manifest-src 'self'; worker-src 'self' blob:",
  head: `${preloads.join("")}<link rel="manifest" href="manifest.webmanifest">`,
  footer: `<p><a href="${SINGLE_FILE}" download>Download the verifier as one file</a> to check proofs with no network. SHA-256 <code>${singleFileHash}</code></p>`,
});

const define = {
  BUILD_ID: JSON.stringify(buildId),
  WASM_FILES: JSON.stringify([...new Set(programs.map(({ file }) => file))]),
};
writeFileSync(staged("index.html"), site);
writeFileSync(staged(SINGLE_FILE), singleFile);
writeFileSync(staged(`${SINGLE_FILE}.sha256`), `${singleFileHash}  ${SINGLE_FILE}\n`);
writeFileSync(staged("service-worker.js"), bundle("site/js/service-worker.js", { define }));
for (const { file, module } of programs) writeFileSync(staged(file), module);
for (const path of Object.values(fromTrunk)) rmSync(path, { force: true });

mkdirSync(staged("proofs"));
writeFileSync(staged("proofs/index.json"), '{"format":"capsule.index.v1","proofs":[]}\n');
writeFileSync(
  staged("proofs/index.html"),
  '<!doctype html><html lang="en"><meta charset="utf-8"><title>No proofs</title><p>Nothing is published on this site.\n',
);
writeFileSync(staged("signers.json"), '{"format":"capsule.signers.v1","signers":[]}\n');
// Trunk replaces the whole folder, and what `capsule publish` or the host put there must outlast that.
for (const name of ["proofs", "signers.json", ".vercel", "CNAME"]) {
  if (previous && existsSync(join(previous, name))) cpSync(join(previous, name), staged(name), { recursive: true });
}
