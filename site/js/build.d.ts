// What scripts/assemble-site.js provides.

declare const BUILD_ID: string;
/** The file names of the page's module and of the engine's two builds. */
declare const WASM_FILES: string[];

declare module "capsule-site" {
  export default function init(options: { module_or_path: Promise<Response> }): Promise<unknown>;
  export function start(): void;
}

declare module "capsule-engine" {
  export function initSync(options: { module: WebAssembly.Module }): void;
  export class Engine {
    answer(buffers: Uint8Array[], progress: (checked: number, found: number) => void): Uint8Array<ArrayBuffer>;
  }
}
