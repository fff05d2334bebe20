// The built `capsule`, run in a folder and a home of its own.
import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../", import.meta.url));
export const binary = process.env.CAPSULE_BINARY ?? `${root}target/release/capsule`;
export const fixture = (/** @type {string} */ path) => `${root}fixtures/${path}`;

const scratchRoot = mkdtempSync(join(tmpdir(), "capsule-"));
process.on("exit", () => rmSync(scratchRoot, { recursive: true, force: true }));
export const scratch = () => mkdtempSync(join(scratchRoot, "é "));

export class Desk {
  key = "";
  folder = scratch();
  env = { ...process.env, CAPSULE_HOME: join(this.folder, "home") };

  /** A desk with a key, a ledger and the starter files. */
  static initialised() {
    const desk = new Desk();
    desk.run("init");
    desk.key = desk.run("key").stdout.trim();
    return desk;
  }

  path = (/** @type {string} */ name) => join(this.folder, name);
  text = (/** @type {string} */ name) => readFileSync(this.path(name), "utf8");
  read = (/** @type {string} */ name) => JSON.parse(this.text(name));

  write(/** @type {string} */ name, /** @type {any} */ content) {
    writeFileSync(this.path(name), content?.constructor === Object ? JSON.stringify(content) : content);
    return this.path(name);
  }

  run(/** @type {string[]} */ ...args) {
    return spawnSync(binary, args, { cwd: this.folder, env: this.env, encoding: "utf8", maxBuffer: 1 << 28 });
  }

  json(/** @type {string[]} */ ...args) {
    const { stdout, stderr } = this.run(...args, "--json");
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** Starts the gate on a free port. */
  async serve(/** @type {string[]} */ ...args) {
    const gate = spawn(binary, ["serve", "--listen", "127.0.0.1:0", ...args], { cwd: this.folder, env: this.env });
    /** @type {string} */
    const url = await new Promise((resolve, reject) => {
      gate.stdout.once("data", (text) => resolve(/http:\S+/.exec(text)?.[0] ?? ""));
      gate.on("exit", (code) => reject(new Error(`the gate exited with ${code}`)));
    });
    gate.stderr.resume();
    return { url, stop: () => void gate.kill() };
  }

  /** Emits the starter request with these members changed. */
  emit(changes = {}, /** @type {string[]} */ ...args) {
    this.write("next.json", { ...this.read("request.json"), ...changes });
    return this.json("emit", "next.json", ...args);
  }
}

export const usd = (/** @type {string} */ value) => ({ amount: { value, currency: "USD" } });
