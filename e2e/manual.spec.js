// Runs the commands that the README and the manual's three paths show.
import { spawnSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { expect, test } from "@playwright/test";
import { binary, Desk, root } from "./support/capsule.js";

// What builds or installs has tests of its own, so here its target only has to exist. The gate would never return.
const STAND_INS = `
make() { grep -q "^$1:" "$ROOT/Makefile"; }
capsule() {
  if [ "$1" = serve ]; then timeout 2 capsule "$@" --listen 127.0.0.1:0 | grep Listening; else command capsule "$@"; fi
}`;

for (const [page, words] of [
  ["README.md", ["Verified"]],
  ["docs/README.md", ["Payment allowed", "Listening", "Verified, and complete"]],
]) {
  test(`the commands in ${page} work`, () => {
    const desk = new Desk();
    for (const folder of ["fixtures", "examples"]) symlinkSync(`${root}${folder}`, desk.path(folder));
    const blocks = [...readFileSync(`${root}${page}`, "utf8").matchAll(/```sh\n([^`]*)```/g)].map(([, lines]) => lines);
    const env = { ...desk.env, ROOT: root, PATH: dirname(binary) + delimiter + process.env.PATH };
    const ran = spawnSync("bash", ["-ec", [STAND_INS, ...blocks].join("\n")], {
      cwd: desk.folder,
      env,
      encoding: "utf8",
    });
    expect(ran.status, ran.stderr).toBe(0);
    for (const expected of words) expect(ran.stdout).toContain(expected);
  });
}
