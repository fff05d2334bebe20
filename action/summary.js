// Turns the reports on standard input into a job summary.
import { appendFileSync } from "node:fs";
import { text } from "node:stream/consumers";

/** GitHub refuses a summary over 1 MiB. */
const MOST_ROWS = 300;

/**
 * Entities, so that a file's text is neither markup nor Markdown, and escapes for what is invisible.
 * @param {string} value
 */
const inert = (value) =>
  value
    .replace(/\p{C}/gu, (hidden) => `\\u${hidden.codePointAt(0)?.toString(16).padStart(4, "0")}`)
    .replace(/[^\p{L}\p{N} .,-]/gu, (sign) => `&#${sign.codePointAt(0)};`);

/** @type {(import("../npm/package/index.js").Report & { unmet?: string[] })[]} */
const reports = (await text(process.stdin))
  .split("\n")
  .filter(Boolean)
  .map((line) => JSON.parse(line));
/** @type {(report: (typeof reports)[number]) => string | undefined} */
const problem = (report) => (report.verdict === "verified" ? report.unmet?.join(" ") : report.reason);
const good = reports.filter((report) => !problem(report));
const rows = [...reports.filter(problem), ...good].slice(0, MOST_ROWS).map((report) => {
  const { verdict, file, summary } = report;
  const cells = [file, problem(report) ?? summary?.sentence ?? ""].map(
    (cell) => `<td><code>${inert(cell)}</code></td>`,
  );
  const state = report.unmet && verdict === "verified" ? "verified, but not as required" : verdict;
  return `<tr><td>${problem(report) ? "❌" : "✅"} ${state}</td>${cells.join("")}</tr>`;
});
const verified = reports.filter((report) => report.verdict === "verified").length;
const unmet = verified > good.length ? `, but ${verified - good.length} not as required` : "";
const headline = `${verified} of ${reports.length} proofs verified${unmet}`;
const rest = reports.length > MOST_ROWS ? `\nThe first ${MOST_ROWS} are shown, problems first.\n` : "";
const table = `<table>\n<tr><th>Verdict</th><th>File</th><th>What it says</th></tr>\n${rows.join("\n")}\n</table>\n`;
appendFileSync(process.env.GITHUB_STEP_SUMMARY ?? "/dev/stdout", `## ${headline}\n\n${table}${rest}`);
console.log(headline);
