// The bench's inputs. They are made once, and kept under .tools/bench.
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { zipSync } from "fflate";
import { referenceLog } from "./reference-log.js";

export const CAPSULE = "target/release/capsule";
export const REFERENCE = ".tools/reference/bin/sbo3l";
export const FOLDER = ".tools/bench";
export const KEYS = referenceLog(0).keys;
export const KEY_FLAGS = KEYS.map((key) => `--key ${key}`).join(" ");
process.env.CAPSULE_HOME = `${FOLDER}/no-home`;

/**
 * @param {string} name
 * @param {(path: string) => void} make
 */
function kept(name, make) {
  const path = `${FOLDER}/${name}`;
  if (!existsSync(path)) {
    mkdirSync(FOLDER, { recursive: true });
    rmSync(`${path}.part`, { recursive: true, force: true });
    make(`${path}.part`);
    renameSync(`${path}.part`, path);
  }
  return path;
}

const pretty = (/** @type {unknown} */ json) => JSON.stringify(json, null, 2);

/** @param {number} events */
export const capsuleOf = (events) =>
  kept(`${events}-events.json`, (path) => writeFileSync(path, pretty(referenceLog(events).capsule(events))));

/** A capsule just under the limit of 64 MiB. */
export const largestCapsule = () =>
  kept("largest.json", (path) => {
    const events = Math.floor((10_000 * 63 * 2 ** 20) / statSync(capsuleOf(10_000)).size);
    writeFileSync(path, pretty(referenceLog(events).capsule(events)));
  });

/** @param {number} length */
export const referenceSet = (length) =>
  kept(`log-of-${length}`, (path) => {
    const log = referenceLog(length);
    mkdirSync(path);
    for (let seq = 1; seq <= length; seq++) writeFileSync(`${path}/${seq}.json`, pretty(log.capsule(seq)));
  });

/**
 * A home after so many runs of `capsule emit`, with the starter request and the first 10,000 capsules.
 * @param {number} payments
 */
export const issuerAfter = (payments) =>
  kept(`issuer-${payments}`, (path) => {
    // In memory where possible, since each run would wait for the disk.
    const cwd = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "capsule-"));
    const script = `"$0" init; mkdir capsules; sed 's/"50.00"/"50000"/' home/policy.json > p; mv p home/policy.json
      n=0; while [ $n -lt ${payments} ]; do n=$((n+1)); [ $n -gt 10000 ] || out=capsules/$n.json
        "$0" emit request.json --force --out "\${out:-last.json}"; out=; done; "$0" key > key.txt`;
    try {
      execFileSync("sh", ["-ec", script, resolve(CAPSULE)], {
        cwd,
        env: { ...process.env, CAPSULE_HOME: "home" },
        stdio: "ignore",
      });
      cpSync(cwd, path, { recursive: true });
    } finally {
      rmSync(cwd, { recursive: true });
    }
  });

/** @param {number} length */
export function ourSet(length) {
  const issuer = issuerAfter(100_000);
  const folder = kept(`ours-${length}`, (path) => {
    for (let number = 1; number <= length; number++)
      cpSync(`${issuer}/capsules/${number}.json`, `${path}/${number}.json`);
  });
  const files = () =>
    readdirSync(folder).map((name) => /** @type {const} */ ([name, readFileSync(`${folder}/${name}`)]));
  return {
    folder,
    key: readFileSync(`${issuer}/key.txt`, "utf8").trim(),
    zip: kept(`ours-${length}.zip`, (path) => writeFileSync(path, zipSync(Object.fromEntries(files())))),
    lines: kept(`ours-${length}.jsonl`, (path) =>
      writeFileSync(
        path,
        files()
          .map(([, json]) => JSON.stringify(JSON.parse(`${json}`)))
          .join("\n"),
      ),
    ),
  };
}
