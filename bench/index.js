// `make bench`: us beside the reference, in one run. `make bench ONLY="verify emit"` runs some parts.
import { cpus } from "node:os";
import { wasm } from "./calls.js";
import { cold } from "./cold.js";
import { gate } from "./gate.js";
import * as native from "./native.js";
import { page, sets } from "./page.js";

/** @type {Record<string, () => Promise<void>>} */
const parts = {
  verify: native.verify,
  emit: native.emit,
  gate,
  ledger: native.ledger,
  audit: native.audit,
  publish: native.publish,
  limits: native.limits,
  wasm,
  cold,
  page,
  sets,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const name of wanted) {
  const part = parts[name];
  if (!part) throw new Error(`The parts are: ${Object.keys(parts).join(", ")}`);
  console.log(`\n${name}`);
  await part();
}
