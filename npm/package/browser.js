// The module is in the script, so that no bundler needs a setting for `await` at the top or for .wasm files.
import base64 from "./wasm/base64.js";
import { initSync } from "./wasm/capsule_wasm.js";

const binary = atob(base64);
initSync({ module: new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index)) });

export * from "./api.js";
