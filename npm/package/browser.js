import init from "./wasm/capsule_wasm.js";

await init();

export * from "./api.js";
