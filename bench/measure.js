// Timing and printing.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
const figure = (/** @type {number} */ value) => Number(value.toPrecision(3)).toLocaleString("en");

/**
 * @param {string} label
 * @param {string} unit
 * @param {number} ours
 * @param {number} [other] The reference's figure, unless `otherName` says otherwise.
 */
export function print(label, unit, ours, other, otherName = "reference") {
  const beside = other === undefined ? "" : `${otherName} ${figure(other)} ${unit}, ${figure(other / ours)}x ours`;
  console.log(`  ${label.padEnd(58)} ${`${figure(ours)} ${unit}`.padEnd(12)} ${beside}`);
}

/**
 * The median of each measure over some rounds. They take turns, so that a busy moment hits all alike.
 * @template {Array<(round: number) => number | Promise<number>>} T
 * @param {number} rounds
 * @param {[...T]} measures
 * @returns {Promise<{ [K in keyof T]: number }>}
 */
export async function inTurns(rounds, measures) {
  const results = measures.map(() => /** @type {number[]} */ ([]));
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measures.entries()) results[index]?.push(await measure(round));
  }
  return /** @type {{ [K in keyof T]: number }} */ (results.map(median));
}

/**
 * Milliseconds for one run of a shell command that must succeed, in which `$n` counts the runs.
 * A shell does the looping, because starting a process from Node takes longer than `capsule` runs.
 * @param {string} command
 */
export function timeCommand(command, runs = 1) {
  const loop = (/** @type {string} */ body) => {
    const start = performance.now();
    execFileSync("sh", ["-ec", `n=0; while [ $n -lt ${runs} ]; do n=$((n+1)); { ${body}; } >/dev/null; done`]);
    return performance.now() - start;
  };
  return (loop(command) - loop(":")) / runs;
}

/**
 * Peak resident megabytes, on Linux. It is read while the process waits for its long output to be taken.
 * @param {string} command
 */
export async function peakMemory(command) {
  const child = spawn("sh", ["-c", `exec ${command}`]);
  await once(child.stdout, "readable");
  const kilobytes = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
  child.kill();
  return Number(kilobytes) / 1000;
}
