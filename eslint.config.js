import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target", ".tools", "dist", "npm/package/wasm", "test-results"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["site/js/*.js"],
    languageOptions: {
      globals: { BUILD_ID: "readonly", WASM_FILES: "readonly" },
    },
  },
];
