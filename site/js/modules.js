// Gets the two WebAssembly modules, from the site or from inside the single file.
import { initSync } from "capsule-site";

/**
 * @param {string} name
 * @returns {Promise<Response> | Response}
 */
export function moduleSource(name) {
  if (!SINGLE_FILE) return fetch(name);
  const text = atob(document.getElementById(name)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(bytes, { headers: { "Content-Type": "application/wasm" } });
}

/**
 * What `src/extras.rs` calls. wasm-split's own loader can only fetch, and needs the right content type.
 * @param {number} callback An index into the function table.
 * @param {number} callbackData
 */
export async function __wasm_split_load_extras(callback, callbackData) {
  const load = async () => {
    const bytes = await (await moduleSource(WASM_FILES.extras)).arrayBuffer();
    await WebAssembly.instantiate(bytes, { __wasm_split: initSync() });
  };
  const isLoaded = await load().then(
    () => true,
    () => false,
  );
  /** @type {WebAssembly.Table} */ (initSync().__indirect_function_table).get(callback)(callbackData, isLoaded);
}
