import { readFileSync } from "node:fs";
import { initSync } from "./wasm/capsule_wasm.js";

initSync({ module: readFileSync(new URL("wasm/capsule_wasm_bg.wasm", import.meta.url)) });

export * from "./api.js";
