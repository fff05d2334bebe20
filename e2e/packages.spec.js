// What other programs get, tried from outside the checkout.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "@playwright/test";
import { serve } from "../scripts/serve.js";
import { binary, Desk, fixture, root } from "./support/capsule.js";

const key = readFileSync(fixture("samples/sample-key.txt"), "utf8").trim();
const allowed = fixture("samples/allowed.json");
const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

test.describe.configure({ mode: "default", timeout: 1_800_000 });

test("cargo installs the companion from the packaged crates, and from a git URL", () => {
  const desk = new Desk();
  // Unoptimised, in a folder that lasts, so that a second run is quick.
  const build = `--target-dir=${root}target/installs`;
  const installs = (name, ...source) => {
    run(desk.folder, "cargo", "install", "--debug", build, `--root=${desk.path(name)}`, ...source);
    expect(run(desk.folder, desk.path(`${name}/bin/capsule`), "verify", allowed, "--key", key)).toContain("Verified");
  };
  run(
    root,
    "cargo",
    "package",
    "--allow-dirty",
    "--no-verify",
    build,
    "-p",
    "capsule-verifier",
    "-p",
    "capsule-companion",
  );
  const version = desk.run("--version").stdout.trim().split(" ")[1];
  for (const name of ["verifier", "companion"])
    run(desk.folder, "tar", "xzf", `${root}target/installs/package/capsule-${name}-${version}.crate`);
  installs(
    "packaged",
    `--path=capsule-companion-${version}`,
    `--config=patch.crates-io.capsule-verifier.path="${desk.path(`capsule-verifier-${version}`)}"`,
  );
  installs("from-git", "--locked", `--git=${pathToFileURL(root)}`, "capsule-companion");
});

test("the npm tarball verifies in Node, in a browser and through Vite, and has types", async ({ page }) => {
  const desk = new Desk();
  desk.write("package.json", { type: "module" });
  run(desk.folder, "npm", "install", "--offline", `./${run(desk.folder, "npm", "pack", `${root}npm/package`).trim()}`);
  cpSync(allowed, desk.path("capsule.json"));
  desk.write(
    "use.ts",
    `import { audit, verify, verifyAll, type Report } from "capsule-verifier";
     export const check = (content: Uint8Array, keys: string): [Report, number, string] => {
       const files = [{ name: "a", content }, { name: "b", content }];
       return [verify(content, { name: "capsule.json", keys, expect: { amount: "0.250" } }), verifyAll(files).length, audit(files, { keys }).allowed_usd];
     };
     // @ts-expect-error A parsed object is no proof.
     export const misuse = () => verify({});`,
  );
  run(desk.folder, `${root}node_modules/.bin/tsc`, "--strict", "--module", "nodenext", "use.ts");
  const expected = [desk.json("verify", "capsule.json", "--key", key, "--expect=amount=0.250"), 2, "0.25"];
  const script = `import { check } from "./use.js"; import fs from "fs"; console.log(JSON.stringify(check(fs.readFileSync("capsule.json"), "${key}")))`;
  expect(JSON.parse(run(desk.folder, "node", "--input-type=module", "-e", script))).toEqual(expected);

  desk.write(
    "index.html",
    '<script type="importmap">{"imports":{"capsule-verifier":"./node_modules/capsule-verifier/browser.js"}}</script>',
  );
  const server = await serve(desk.folder);
  await page.goto(server.url);
  const inBrowser = `import("./use.js").then(async ({ check }) => check(await (await fetch("capsule.json")).bytes(), "${key}"))`;
  expect(await page.evaluate(inBrowser)).toEqual(expected);
  await expect(page.evaluate('import("./use.js").then(({ misuse }) => misuse())')).rejects.toThrow(
    "not a parsed object",
  );
  await expect(
    page.evaluate('import("capsule-verifier").then(({ verify }) => verify("{}", { key: "x" }))'),
  ).rejects.toThrow("no option");

  desk.write("index.html", '<script type="module" src="main.js"></script>');
  desk.write(
    "main.js",
    `import { verify } from "capsule-verifier"; document.title = verify(${JSON.stringify(desk.text("capsule.json"))}).verdict;`,
  );
  // Vite 6 builds for browsers that have no top-level await.
  for (const vite of ["vite", "vite-6"]) {
    run(desk.folder, "node", `${root}node_modules/${vite}/bin/vite.js`, "build", "--base=./", `--outDir=${vite}`);
    await page.goto(new URL(`${vite}/`, server.url).href);
    await expect(page).toHaveTitle("intact");
  }
  server.close();
});

test("the Action's script passes only what the key verifies, and writes a summary", () => {
  const desk = new Desk();
  for (const [from, to] of [
    ["allowed", "good/a b/1"],
    ["denied", "good/2"],
    ["edited", "bad/<b>"],
  ])
    cpSync(fixture(`samples/${from}.json`), desk.path(`${to}.json`));
  const action = (inputs) => {
    const env = {
      PATH: dirname(binary) + delimiter + process.env.PATH,
      GITHUB_STEP_SUMMARY: desk.write("summary.md", ""),
      KEY: key,
      ...inputs,
    };
    return spawnSync("bash", [`${root}action/verify.sh`], { cwd: desk.folder, env }).status;
  };
  expect(action({ FILES: "good/**/*.json\n" })).toBe(0);
  expect(desk.text("summary.md")).toContain("2 of 2 proofs verified");
  expect(action({ FILES: "good/**/*.json", REQUIRE_ALLOW: "true" })).toBe(4);
  expect(desk.text("summary.md")).toMatch(/1 not as required[^]*❌[^]*not a capsule that allows/);
  expect(action({ FILES: "good/a b/*.json", EXPECT: "amount=0.250\r\nchain=base\n" })).toBe(0);
  expect(action({ FILES: "good/a b/*.json", EXPECT: "amount=25" })).toBe(4);
  expect(action({ FILES: "good/*.json", KEY: "" })).toBe(1);
  expect(action({ FILES: "good/*.json\nnone/*.json" })).toBe(1);
  expect(action({ FILES: "good/a b/*.json\nbad/*" })).toBe(2);
  expect(desk.text("summary.md")).toMatch(/1 of 2 proofs verified[^]*failed.*&#60;b&#62;/);
});
