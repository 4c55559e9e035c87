import { expect, test } from "vitest";
import { startInvoiceProxy } from "../support/invoice-api.ts";
import { sendRawRequest } from "../support/mcp-protocol.ts";

test("names the rejected path, method, Host or Origin in its error message", async () => {
  const { url } = await startInvoiceProxy();
  for (const [path, options, expectedStatus, expectedPattern] of [
    ["/unknown?key=value", {}, 404, /"\/unknown"/],
    ["/mcp", { method: "PUT" }, 405, /"\/mcp".*PUT.*POST/],
    ["/mcp", { headers: { host: "other.example" } }, 403, /Host.*"other\.example".*server\.publicUrl/],
    ["/mcp", { headers: { origin: "https://other.example" } }, 403, /Origin.*other\.example.*server\.allowedOrigins/],
  ]) {
    const { status, text } = await sendRawRequest(url + path, options);
    expect([status, JSON.parse(text).error.message]).toEqual([expectedStatus, expect.stringMatching(expectedPattern)]);
  }
});

test("accepts a trailing slash, and HEAD on a GET route", async () => {
  const { url } = await startInvoiceProxy();
  expect((await sendRawRequest(`${url}/health/`)).status).toBe(200);
  expect((await sendRawRequest(`${url}/health`, { method: "HEAD" })).status).toBe(200);
});
