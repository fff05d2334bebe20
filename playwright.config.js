import { defineConfig } from "@playwright/test";
import { chromiumOptions } from "./scripts/browsers.js";

export default defineConfig({
  testMatch: ["site/tests/*.spec.js", "e2e/*.spec.js"],
  testIgnore: ["**/target/**", ".tools/**"],
  forbidOnly: true,
  fullyParallel: true,
  workers: 2,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 15_000 },
  use: { launchOptions: chromiumOptions, serviceWorkers: "block" },
});
