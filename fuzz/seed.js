// Writes each fuzz target's first inputs, from the fixtures, to fuzz/corpus.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { deflateRawSync, inflateSync } from "node:zlib";
import { unzipSync } from "fflate";

const read = (/** @type {string} */ path) => readFileSync(`fixtures/${path}`);
/** @type {(folder: string, pattern?: RegExp) => Buffer[]} */
const files = (folder, pattern = /\.jsonl?$/) =>
  readdirSync(`fixtures/${folder}`)
    .filter((name) => pattern.test(name) && name !== "expected.json")
    .map((name) => read(`${folder}/${name}`));
/** @type {(pieces: Array<Uint8Array | undefined>) => Buffer} */
const joined = (pieces) => Buffer.concat(pieces.flatMap((piece) => (piece ? [Buffer.of(0), piece] : []))).subarray(1);
const minified = (/** @type {Buffer} */ json) => JSON.stringify(JSON.parse(json.toString()));

/** @type {(chain: Buffer) => Buffer} */
const decoded = (chain) =>
  joined(`${chain}`.split(/([.~])/).map((part) => Buffer.from(part, /^(eyJ|WyJ)/.test(part) ? "base64url" : "utf8")));

const capsules = [
  ...files("samples", /\.json$/),
  ...files("sealed"),
  ...["allow", "v1", "v1-bundle"].map((name) => read(`capsules/emitted/${name}.json`)),
];
const receipt = minified(read("receipts/signet/v1.json"));
const easLinks = files("receipts/eas", /\.url\.txt$/);
const seeds = {
  recognition: [
    ...files("receipts/peac", /\.(zip|jws)$/),
    ...files("capsules/resaved"),
    ...easLinks,
    `[${receipt},${receipt}]`,
    `${receipt}\n${receipt}`,
  ],
  capsule: capsules.map(minified),
  acl: ["valid-approved", "valid-counter-unicode"].map((job) => joined(files(`acl/${job}`))),
  peac: files("receipts/peac", /\.jws$/).map((jws) =>
    joined(
      jws
        .toString()
        .split(".", 2)
        .map((part) => Buffer.from(part, "base64url")),
    ),
  ),
  peac_bundle: files("receipts/peac", /\.zip$/).map((zip) => {
    const inside = unzipSync(zip);
    return joined(["manifest.json", "receipts.ndjson", "keys/keys.json", "bundle.sig"].map((name) => inside[name]));
  }),
  signet: files("receipts/signet"),
  scopeblind: files("receipts/scopeblind"),
  agent_receipts: files("receipts/agent-receipts"),
  eas: [
    ...files("receipts/eas"),
    ...easLinks.map((link) =>
      inflateSync(Buffer.from(decodeURIComponent(link.toString().split("=")[1] ?? ""), "base64")),
    ),
  ],
  x402: [...files("x402", /\.(json|har|txt|jws)$/), ...files("edges/among-others", /\.(har|txt)$/)],
  ap2: [
    ...files("ap2", /\.(sdjwt|jwt)$/).map(decoded),
    ...files("ap2"),
    ...files("edges/among-others", /receipts.*\.json$/),
  ],
  statement: [read("samples/month.jsonl"), ...`${read("samples/month.jsonl")}`.split("\n", 1)],
  expression: ['not (input.amount_usd <= 2.5 and input.token != "US\\DC") or input.provider.id == null or true'],
  keys: [
    "agent-receipts/key.pem",
    "peac/jwks.json",
    "signet/agent.pub",
    "eas/attester.txt",
    "../home-v1/signers.json",
  ].map((name) => read(`receipts/${name}`)),
  links: [`#proof=${deflateRawSync(receipt).toString("base64url")}`, `?capsule=${encodeURIComponent(receipt)}`],
};
for (const [target, inputs] of Object.entries(seeds)) {
  mkdirSync(`fuzz/corpus/${target}`, { recursive: true });
  inputs.forEach((input, index) => writeFileSync(`fuzz/corpus/${target}/seed-${index}`, input));
}
