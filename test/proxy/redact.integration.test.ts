import { describe, expect, test } from "vitest";
import { sendJson, startApi } from "../support/api.ts";
import { INVOICE_API_SPEC, startInvoiceProxy } from "../support/invoice-api.ts";
import { startVitrine } from "../support/vitrine.ts";

const TOKEN = "sk+Live/0123456789abcdefXYZ==";

describe("when the API echoes the credential", () => {
  const toHexCode = (character) => character.charCodeAt(0).toString(16);
  const buildJsonError = (message) => ["application/json", `{"message":"Bad ${message}"}`];

  test.each([
    ["unescaped", 403, ...buildJsonError(TOKEN)],
    ["with PHP escaping", 403, ...buildJsonError(TOKEN.replace("/", "\\/"))],
    [
      "with .NET escaping",
      403,
      ...buildJsonError(TOKEN.replace(/[+=]/g, (character) => `\\u00${toHexCode(character).toUpperCase()}`)),
    ],
    ["in a URL", 403, ...buildJsonError(encodeURIComponent(TOKEN).replace("%2B", "%2b"))],
    [
      "in HTML",
      403,
      "text/html",
      `<html><title>Bad ${TOKEN.replace(/[/=]/g, (character) => `&#x${toHexCode(character)};`)}</title>`,
    ],
    ["in UTF-16", 403, "text/plain; charset=utf-16le", Buffer.from(`Bad ${TOKEN}`, "utf16le")],
    ["on a login page", 200, "text/html", `<html><title>Bad ${TOKEN}</title>`],
  ])("masks it in an error: %s", async (_, status, contentType, body) => {
    const { call } = await startInvoiceProxy({}, (_, response) =>
      response.writeHead(status, { "content-type": contentType }).end(body),
    );
    const { text } = await call("invoices.get", { id: 7 }, { token: TOKEN });
    expect(text).toContain("Bad [masked]");
    expect(text).not.toContain("0123456789");
  });

  test("masks a short token only as a separate word", async () => {
    const { call } = await startInvoiceProxy({}, (_, response) =>
      sendJson(response, { message: "The latest key is not test" }, 403),
    );
    expect((await call("invoices.list", {}, { token: "test" })).text).toContain("The latest key is not [masked]");
  });

  test("masks a key from upstream.url in an error", async () => {
    const api = await startApi(({ url }, response) => sendJson(response, { message: `No route ${url}` }, 404));
    const { call } = await startVitrine({
      spec: INVOICE_API_SPEC,
      upstream: { url: `${api.url}?apiKey=k-0123456789&v=2024` },
    });
    expect((await call("invoices.get", { id: 7 })).text).toContain("/invoices/7?apiKey=[masked]&v=2024");
  });

  test("masks a stored credential in a result and in a cursor", async () => {
    const api = await startApi((_, response) => {
      const link = `</invoices?page=2&sig=${encodeURIComponent(TOKEN)}>; rel="next"`;
      sendJson(response, [{ id: 1, note: `Made with ${TOKEN}` }], 200, { link });
    });
    const upstream = { url: api.url, auth: { bearer: TOKEN } };
    const { call } = await startVitrine({ spec: INVOICE_API_SPEC, upstream }, { trustLocal: true });
    const { data } = await call("invoices.list", {}, { token: null });
    expect(data.items).toEqual([{ id: 1, note: "Made with [masked]" }]);
    await call("invoices.list", { _cursor: data.next }, { token: null });
    expect(api.requests.at(-1).url).toMatch(/page=2/);
    expect(api.requests.at(-1).url).not.toContain("0123456789");
  });
});
