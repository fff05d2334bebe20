// Splits the page's WebAssembly at `site/src/extras.rs`, and makes both halves small.
import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);
const target = resolve(process.env.CARGO_TARGET_DIR ?? "target");
const work = `${target}/split`;
const OPTIMISE = [
  "-Os",
  "--enable-bulk-memory",
  "--enable-nontrapping-float-to-int",
  "--enable-sign-ext",
  // Small functions that lie beside their namesakes compress better, and compile lazily in less time.
  "--one-caller-inline-max-function-size=19",
  "--reorder-functions-by-name",
];

/** @param {string} name */
async function optimised(name) {
  await run("wasm-opt", [...OPTIMISE, `${work}/${name}`, "-o", `${work}/small-${name}`]);
  return readFileSync(`${work}/small-${name}`);
}

/** @returns {Promise<{ glue: string, modules: { main: Buffer, extras: Buffer } }>} */
export async function splitModule() {
  rmSync(work, { recursive: true, force: true });
  await run("wasm-split-cli", [`${target}/wasm32-unknown-unknown/web/capsule_site.wasm`, work]);
  await run("wasm-bindgen", [
    "--target=web",
    "--keep-lld-exports",
    "--no-demangle",
    `--out-dir=${work}`,
    `${work}/main.wasm`,
  ]);
  writeFileSync(`${work}/__wasm_split.js`, `export * from ${JSON.stringify(resolve("site/js/modules.js"))};`);
  const [main, extras] = await Promise.all([optimised("main_bg.wasm"), optimised("split_extras.wasm")]);
  return { glue: `${work}/main.js`, modules: { main, extras } };
}
