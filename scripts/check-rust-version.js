// Fails unless the oldest Rust that we name can build everything in the lock file.
import { execFileSync } from "node:child_process";

/** @typedef {{ name: string, source: string | null, rust_version: string | null }} Package */

const metadata = execFileSync("cargo", ["metadata", "--locked", "--format-version=1"], { maxBuffer: 2 ** 28 });
/** @type {Package[]} */
const packages = JSON.parse(metadata.toString()).packages;
/** @type {(one: Package, other: Package) => number} */
const byRust = (one, other) =>
  (one.rust_version ?? "").localeCompare(other.rust_version ?? "", "en", { numeric: true });

const strictest = packages
  .filter(({ source }) => source)
  .sort(byRust)
  .at(-1);
for (const ours of packages.filter(({ source }) => !source)) {
  if (strictest && byRust(ours, strictest) < 0) {
    console.error(
      `${ours.name} states Rust ${ours.rust_version}, but ${strictest.name} needs ${strictest.rust_version}.`,
    );
    process.exitCode = 1;
  }
}
