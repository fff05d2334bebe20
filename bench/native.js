// The command line, the crate, and the npm package in Node.
import { execFileSync, execSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { zipSync } from "fflate";
import * as npm from "../npm/package/node.js";
import { CAPSULE, capsuleOf, FOLDER, issuerAfter, KEY_FLAGS, ourSet, REFERENCE, referenceSet } from "./inputs.js";
import { inTurns, median, peakMemory, print, timeCommand } from "./measure.js";

const theirVerify = `${REFERENCE} passport verify --strict --path`;

export async function verify() {
  for (const events of [1, 100, 1000]) {
    const [file, runs] = [capsuleOf(events), events > 100 ? 5 : 40];
    const times = await inTurns(9, [
      () => timeCommand(`${CAPSULE} verify ${file} ${KEY_FLAGS}`, runs),
      () => timeCommand(`${theirVerify} ${file}`, runs),
    ]);
    print(`whole process, ${events} events`, "ms", ...times);
  }
  const large = `${CAPSULE} verify --json ${capsuleOf(10_000)} ${KEY_FLAGS}`;
  print("whole process, 10000 events", "ms", timeCommand(large, 3));
  print("memory, 10000 events", "MB", await peakMemory(large));
  for (const events of [1, 1000, 10_000]) {
    print(`crate, ${events} events`, "ms", Number(execFileSync("target/release/examples/time", [capsuleOf(events)])));
  }
  const others = [
    "acl/valid-approved/bundle.json",
    "receipts/peac/bundle-5-signed.zip",
    "receipts/signet/audit-5.jsonl",
    "receipts/scopeblind/chain-5.jsonl",
    "receipts/agent-receipts/did-key.json",
    "receipts/eas/v2.json",
    "x402/exchange-eip712.har",
    "ap2/payment-three-hops.sdjwt",
    "ap2/dispute.json",
  ];
  for (const name of others.slice(-3)) {
    const keys = name.startsWith("ap2") ? "--key-file fixtures/ap2/jwks.json" : "--any-signer";
    print(
      `whole process, ${name}`,
      "ms",
      timeCommand(`${CAPSULE} verify fixtures/${name} ${keys} || [ $? -gt 1 ]`, 40),
    );
  }
  for (const file of [...[1, 1000, 10_000].map(capsuleOf), ...others.map((name) => `fixtures/${name}`)]) {
    const bytes = readFileSync(file);
    const times = Array.from({ length: bytes.length > 1e5 ? 7 : 301 }, () => {
      const start = performance.now();
      npm.verify(bytes);
      return performance.now() - start;
    });
    print(`npm package in Node, ${file.split("/").slice(-2).join("/")}`, "ms", median(times));
  }
}

/**
 * Milliseconds for one `passport run` after another, each on a fresh ledger that is already on the disk.
 * @param {number} runs
 */
export function timeTheirEmit(runs) {
  const [fresh, work] = [issuerAfter(0), `${FOLDER}/their-emit`];
  const request = {
    ...JSON.parse(readFileSync(`${fresh}/request.json`, "utf8")),
    nonce: "01K65CJJCW8VFRF6ABWKRBFREQ",
    expiry: "2099-01-01T00:00:00Z",
  };
  const records = Object.fromEntries(
    ["agent_id", "endpoint", "policy_hash", "audit_root", "proof_uri"].map((name) => [`sbo3l:${name}`, "x"]),
  );
  rmSync(work, { recursive: true, force: true });
  mkdirSync(work);
  writeFileSync(`${work}/request.json`, JSON.stringify(request));
  writeFileSync(`${work}/ens.json`, JSON.stringify({ "agent.eth": records }));
  execFileSync(REFERENCE, ["policy", "activate", "--db", `${work}/0.db`, `${fresh}/home/policy.json`]);
  for (let run = 1; run <= runs; run++) cpSync(`${work}/0.db`, `${work}/${run}.db`);
  execSync("sync");
  return timeCommand(
    `${REFERENCE} passport run ${work}/request.json --db ${work}/$n.db --agent agent.eth --ens-fixture ${work}/ens.json --executor keeperhub --out ${work}/$n.json`,
    runs,
  );
}

export async function emit() {
  const [fresh, large, work, runs] = [issuerAfter(0), issuerAfter(100_000), `${FOLDER}/emit`, 20];
  // A kept ledger may be of an earlier format, whose migration is not what is timed.
  for (const issuer of [fresh, large]) timeCommand(`CAPSULE_HOME=${issuer}/home ${CAPSULE} log list --last 1`);
  const onFreshLedgers = () => {
    rmSync(work, { recursive: true, force: true });
    for (let run = 1; run <= runs; run++) cpSync(`${fresh}/home`, `${work}/${run}`, { recursive: true });
    execSync("sync");
    const command = `${CAPSULE} emit ${fresh}/request.json --out ${work}/ours-$n.json`;
    return timeCommand(`CAPSULE_HOME=${work}/$n ${command}`, runs);
  };
  const [ours, theirs, later] = await inTurns(7, [
    onFreshLedgers,
    () => timeTheirEmit(runs),
    () =>
      timeCommand(`CAPSULE_HOME=${large}/home ${CAPSULE} emit ${large}/request.json --out ${work}/later-$n.json`, runs),
  ]);
  print("emit on a fresh ledger", "ms", ours, theirs);
  print("emit after 100000 payments", "ms", later, ours, "fresh");
  print(
    "capsule after 100000 payments",
    "bytes",
    statSync(`${work}/later-1.json`).size,
    statSync(`${work}/ours-1.json`).size,
    "fresh",
  );
}

export async function ledger() {
  const large = issuerAfter(100_000);
  const capsule = `CAPSULE_HOME=${large}/home ${CAPSULE}`;
  const zip = `${FOLDER}/statement.zip`;
  timeCommand(`${capsule} log list --last 1`);
  // A median, since the first round reads the ledger from the disk.
  for (const command of ["log list --last 20", "log list", "log verify"]) {
    print(`${command}, 100000 payments`, "ms", ...(await inTurns(3, [() => timeCommand(`${capsule} ${command}`)])));
  }
  print("statement, 100000 payments", "ms", timeCommand(`${capsule} statement --force --out ${zip}`));
  const start = performance.now();
  const memory = await peakMemory(`env ${capsule} audit --require-complete ${zip}`);
  print("audit of that statement", "ms", performance.now() - start);
  print("its memory", "MB", memory);
}

export async function publish() {
  const site = `${FOLDER}/site`;
  for (const length of [1000, 10_000]) {
    const { folder, key } = ourSet(length);
    const command = (/** @type {string} */ files) => `${CAPSULE} publish ${files} --into ${site} --key ${key}`;
    rmSync(site, { recursive: true, force: true });
    print(`publish ${length} of ours`, "ms", timeCommand(command(folder)));
    print(`publish one more beside ${length}`, "ms", timeCommand(command(`${issuerAfter(100_000)}/last.json`)));
  }
}

export async function audit() {
  const log = referenceSet(300);
  const times = await inTurns(3, [
    () => timeCommand(`${CAPSULE} audit ${log} ${KEY_FLAGS}`, 3),
    () => timeCommand(`${theirVerify} ${log}/$n.json`, 300) * 300,
  ]);
  print("300 capsules of one reference-style log", "ms", ...times);
  const [small, large] = [ourSet(1000), ourSet(10_000)];
  for (const form of /** @type {const} */ (["folder", "zip", "lines"])) {
    const command = (/** @type {typeof small} */ set) => `${CAPSULE} audit --json --key ${set.key} ${set[form]}`;
    print(
      `10000 of ours, as ${form}`,
      "ms",
      ...(await inTurns(3, [() => timeCommand(command(large)), () => timeCommand(command(small))])),
      "1000 take",
    );
    print(`memory, as ${form}`, "MB", await peakMemory(command(large)));
  }
}

export async function limits() {
  const zeros = new Uint8Array(65 << 20);
  writeFileSync(`${FOLDER}/large.json`, zeros);
  writeFileSync(`${FOLDER}/deep.json`, "[".repeat(60 << 20));
  writeFileSync(`${FOLDER}/bomb.zip`, zipSync({ "a.json": zeros }));
  for (const input of ["large.json", "deep.json", "bomb.zip"]) {
    print(
      `refusing ${input}, within 400 MB`,
      "ms",
      timeCommand(`ulimit -v 400000; ${CAPSULE} verify ${FOLDER}/${input} || [ $? = 1 ]`),
    );
  }
  print(
    "refusing endless input, within 400 MB",
    "ms",
    timeCommand(`ulimit -v 400000; yes {} | ${CAPSULE} verify - || [ $? = 1 ]`),
  );
}
