// What scripts/assemble-site.js provides.

declare const BUILD_ID: string;
declare const SINGLE_FILE: boolean;
/** The code of reader-worker.js. */
declare const READER_WORKER: string;
/** The modules' file names. In the single file they are the ids of the elements that hold the modules. */
declare const WASM_FILES: { main: string; extras: string };

declare module "capsule-site" {
  export default function init(options: { module_or_path: Promise<Response> | Response }): Promise<unknown>;
  export function initSync(): WebAssembly.Exports;
  export function start(host: object): void;
}
