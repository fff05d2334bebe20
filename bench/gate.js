// The gate over loopback, beside one `sbo3l passport run` after another.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { Desk } from "../e2e/support/capsule.js";
import { median, print } from "./measure.js";
import { timeTheirEmit } from "./native.js";

const DECISIONS = 2000;

export async function gate() {
  const desk = Desk.initialised();
  desk.write("home/policy.json", desk.text("home/policy.json").replace('"50.00"', '"50000"'));
  const authorization = `Bearer ${desk.run("token", "add", "research-agent").stdout.trim()}`;
  const body = desk.text("request.json");
  const { url, stop } = await desk.serve("--rate", "1000000");
  const agent = new Agent({ keepAlive: true });
  const decide = async () => {
    const start = performance.now();
    const headers = { authorization, "idempotency-key": crypto.randomUUID() };
    const [response] = await once(
      request(`${url}/v1/payments`, { method: "POST", agent, headers }).end(body),
      "response",
    );
    if (response.statusCode !== 200) throw new Error(`The gate answered ${response.statusCode}.`);
    await once(response.resume(), "end");
    return performance.now() - start;
  };
  for (const clients of [1, 8]) {
    const theirs = median([20, 20, 20].map(timeTheirEmit));
    /** @type {number[]} */
    const times = [];
    const start = performance.now();
    const client = async () => {
      for (let made = 0; made < DECISIONS / clients; made++) times.push(await decide());
    };
    await Promise.all(Array.from({ length: clients }, client));
    const each = (performance.now() - start) / DECISIONS;
    print(`${clients} at a time, a decision every`, "ms", each, theirs);
    print(`${clients} at a time, decisions a second`, "", 1000 / each);
    print(`${clients} at a time, 99th percentile`, "ms", times.sort((a, b) => a - b)[DECISIONS * 0.99] ?? NaN);
  }
  stop();
}
