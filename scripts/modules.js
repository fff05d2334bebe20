// Builds the engine, and makes WebAssembly modules small. Run on its own, it builds the npm package's module.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const WASM = "wasm32-unknown-unknown";
const target = resolve(process.env.CARGO_TARGET_DIR ?? "target");
const registry = resolve(process.env.CARGO_HOME ?? `${homedir()}/.cargo`, "registry/src");
const FEATURES = ["--enable-simd", "--enable-bulk-memory", "--enable-nontrapping-float-to-int", "--enable-sign-ext"];
// Small functions that lie beside their namesakes compress better, and compile lazily in less time.
const LAYOUT = ["--one-caller-inline-max-function-size=19", "--reorder-functions-by-name"];

/** @type {(program: string, args: string[], env?: Record<string, string>) => unknown} */
const run = (program, args, env = {}) =>
  execFileSync(program, args, { stdio: "inherit", env: { ...process.env, ...env } });

/**
 * The path of a smaller copy. It is kept, because `trunk serve` builds again at every change.
 * @param {string} path
 * @param {"-O" | "-Os" | "-Oz"} level
 * @returns {string}
 */
export function optimise(path, level) {
  const flags = [level, ...FEATURES, ...LAYOUT];
  const kept = `${target}/optimised/${createHash("sha256").update(readFileSync(path)).update(`${flags}`).digest("hex")}`;
  if (!existsSync(kept)) {
    mkdirSync(`${target}/optimised`, { recursive: true });
    run("node_modules/.bin/wasm-opt", [...flags, path, "-o", `${kept}.new`]);
    renameSync(`${kept}.new`, kept);
  }
  return kept;
}

/** @typedef {{ folder: string, glue: string, module: string }} Bound A module, and the script that loads it. */

/**
 * @param {"capsule_engine" | "capsule_site"} crate
 * @param {string} profile That it was compiled with.
 * @returns {Bound}
 */
export function bind(crate, profile) {
  const folder = `${target}/bound/${crate}-${profile}`;
  run("wasm-bindgen", [
    "--target=web",
    "--out-name=capsule_wasm",
    "--omit-default-module-path",
    `--out-dir=${folder}`,
    `${target}/${WASM}/${profile}/${crate}.wasm`,
  ]);
  return { folder, glue: `${folder}/capsule_wasm.js`, module: `${folder}/capsule_wasm_bg.wasm` };
}

/**
 * @param {"small" | "full"} build
 * @returns {Bound}
 */
export function buildEngine(build) {
  const features = build === "small" ? ["--no-default-features"] : [];
  // Panic messages name source files, and a build must not depend on where those lie.
  const flags = [`--remap-path-prefix=${registry}=crates`, "-Ctarget-feature=+simd128"];
  run(
    "cargo",
    ["build", "--locked", "--profile", build, "--target", WASM, "--package", "capsule-engine", ...features],
    {
      CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f"),
    },
  );
  const bound = bind("capsule_engine", build);
  cpSync(optimise(bound.module, build === "small" ? "-Os" : "-O"), bound.module);
  return bound;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { folder, module } = buildEngine("full");
  cpSync(folder, "npm/package/wasm", { recursive: true });
  writeFileSync("npm/package/wasm/base64.js", `export default "${readFileSync(module, "base64")}";\n`);
}
