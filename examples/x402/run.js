// `make example`: an agent buys through the gate. docs/gate.md follows this run.
import { cpSync, mkdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { GateError, wrapFetchWithGate } from "capsule-verifier/x402";
import { Desk } from "../../e2e/support/capsule.js";
import { startSeller } from "./seller.js";
import { issuerFor, startMarket } from "./setup.js";

/**
 * Gives the files of the three capsules.
 * @param {Desk} issuer
 * @param {(line: string) => void} say
 */
export async function runExample(issuer, say) {
  const market = await startMarket();
  const stranger = await startSeller(market.chain, market.token.address);
  const gate = await issuerFor(market, issuer).serve();
  const capsule = (/** @type {string[]} */ ...args) => {
    const { stdout, stderr } = issuer.run(...args);
    say(`$ capsule ${args.join(" ")}\n${stdout}${stderr}`);
  };
  try {
    let paid = "";
    const pay = wrapFetchWithGate(fetch, {
      gate: gate.url,
      token: issuer.run("token", "add", "research-agent").stdout,
      issuerKey: issuer.key,
      signer: market.wallet,
      task: "market-report-7",
      onPayment: ({ id }) => (paid = id),
    });
    /** @param {string} url */
    const buy = async (url) => {
      try {
        say(`The agent fetches ${url}: ${await (await pay(url)).text()}\n`);
        return paid;
      } catch (error) {
        if (!(error instanceof GateError)) throw error;
        say(`The agent fetches ${url}: ${error.message}\n`);
        return error.id ?? "";
      }
    };

    const small = await buy(`${market.seller.url}/prices`);
    const denied = await buy(`${stranger.url}/prices`);
    const large = await buy(`${market.seller.url}/report`);
    capsule("log", "show", large);
    capsule("approve", large, "--by", "Finance desk", "--reason", "Matches the quote");
    await buy(`${market.seller.url}/report`);
    capsule("record", "--submitted", "--rpc", market.chain.url);
    capsule("export", denied);
    const file = (/** @type {string} */ id) => issuer.path(`${id}.json`);
    return { small: file(small), denied: file(denied), approved: file(large) };
  } finally {
    [gate, stranger, market].forEach((it) => it.stop());
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const issuer = Desk.initialised();
  const files = await runExample(issuer, console.log);
  const folder = process.argv[2] ?? "target/example";
  mkdirSync(folder, { recursive: true });
  for (const [name, file] of Object.entries(files)) cpSync(file, `${folder}/${name}.json`);
  console.log(`The capsules are in ${folder}. Check them in the page, or with:`);
  console.log(`  capsule audit ${folder} --key ${issuer.key}`);
}
