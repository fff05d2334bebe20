// Finds the browsers that scripts/install-browsers.sh provides.
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

/** @param {string[]} names */
const onPath = (...names) =>
  names
    .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);

/** With no path, Playwright uses the Chromium that it installed itself. */
export const chromiumOptions = { executablePath: onPath("chromium", "chromium-browser", "google-chrome") };

/** @returns {string} */
export function firefoxPath() {
  const downloaded = () =>
    readdirSync(".tools/firefox", { recursive: true, withFileTypes: true }).find(
      (it) => it.isFile() && it.name === "firefox",
    );
  const entry = onPath("firefox-esr", "firefox") ?? downloaded();
  if (!entry) throw new Error("There is no Firefox. Run `make browsers`.");
  return typeof entry === "string" ? entry : join(entry.parentPath, entry.name);
}
