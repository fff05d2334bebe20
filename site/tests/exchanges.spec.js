// x402 exchanges in the files that people really keep.
import { inflateRawSync } from "node:zlib";
import { expect, inMemory, test, text } from "./support.js";

const har = JSON.parse(text("x402/exchange-eip712.har"));

async function share(page) {
  await page.getByRole("button", { name: "Copy share link" }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toContain("#proof=");
  const link = await page.evaluate(() => navigator.clipboard.readText());
  const shared = inflateRawSync(Buffer.from(link.split("#proof=")[1], "base64url")).toString();
  return { link, shared };
}

test("a share link and a report carry a HAR file's exchange, and not its cookies", async ({
  visitor,
  page,
  context,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const withCookie = structuredClone(har);
  withCookie.log.entries[0].request.headers.push({ name: "Cookie", value: "session=s3cret" });
  await visitor.choose(inMemory("saved.har", JSON.stringify({ comment: "s3cret", ...withCookie })));
  await visitor.sees("intact");
  expect(await visitor.download("Download report")).not.toContain("s3cret");
  const { link, shared } = await share(page);
  expect([shared.includes("PAYMENT-SIGNATURE"), shared.includes("s3cret")]).toEqual([true, false]);
  await page.goto("about:blank");
  await visitor.open(link);
  await visitor.sees("intact");
});

test("a mandate is taken out of a HAR file without its cookies", async ({ visitor, page, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await visitor.chooseFixtures("edges/mandate.har");
  await visitor.sees("incomplete");
  const { shared } = await share(page);
  expect([shared.startsWith("eyJ"), shared.includes("SECRET")]).toEqual([true, false]);
});

test("a HAR file with two exchanges is a set", async ({ visitor, page }) => {
  const entries = [...har.log.entries, ...JSON.parse(text("x402/exchange-upto.har")).log.entries];
  await visitor.choose(inMemory("two.har", JSON.stringify({ log: { entries } })));
  await expect(page.getByRole("button", { name: "two.har[1]" })).toBeVisible();
});

test("a later file joins a purchase only if it belongs to it, and pushes no receipt out", async ({ visitor }) => {
  const choose = (...names) => visitor.chooseFixtures(...names.map((name) => `ap2/${name}`));
  await choose("jwks.json");
  await expect(visitor.key).not.toHaveValue("");
  for (const name of ["payment.sdjwt", "checkout.sdjwt", "payment-receipt-error.jwt", "checkout-receipt.jwt"]) {
    await choose(name);
    await expect(visitor.result).toContainText(name);
  }
  await expect(visitor.result).toContainText("The receipt reports an error");

  for (const other of ["ap2/payment-receipt.jwt", "capsules/emitted/v1-bundle.json"]) {
    await choose("direct-payment.sdjwt", "direct-checkout.sdjwt");
    await expect(visitor.result).toContainText("direct-payment.sdjwt");
    await visitor.chooseFixtures(other);
    await expect(visitor.result).toContainText(other.split("/").at(-1));
    await expect(visitor.result).not.toContainText("direct-payment.sdjwt");
  }
});
