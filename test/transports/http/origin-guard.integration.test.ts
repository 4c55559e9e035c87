import { expect, test } from "vitest";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { buildToolCallRequest, sendRawRequest } from "../../support/mcp-protocol.ts";

// The hostnames in this file appear only in headers. Every request goes to loopback.
const APP_ORIGIN = "https://app.example.com";

function postToolCall(url, headers) {
  const body = JSON.stringify(buildToolCallRequest("invoices.list"));
  return sendRawRequest(`${url}/mcp`, { method: "POST", headers: { authorization: "Bearer t", ...headers }, body });
}

test("CVE-2025-66414: rejects a request from a page whose hostname was rebound to loopback", async () => {
  const { url, api } = await startInvoiceProxy();
  const { port } = new URL(url);
  for (const hostname of ["other.example", "localhost.other.example", "127.0.0.1.other.example", "xlocalhost"]) {
    const host = `${hostname}:${port}`;
    expect((await postToolCall(url, { host })).status).toBe(403);
    expect((await postToolCall(url, { host, origin: `http://${host}` })).status).toBe(403);
    expect((await postToolCall(url, { host, "x-forwarded-host": "localhost" })).status).toBe(403);
    expect((await sendRawRequest(`${url}/mcp/openapi.json`, { headers: { host } })).status).toBe(403);
  }
  expect(api.requests).toEqual([]);
});

test("accepts a loopback Host or the host of server.publicUrl, and any Host on /health", async () => {
  const { url } = await startInvoiceProxy({ server: { publicUrl: "https://mcp.example.com" } });
  for (const host of ["localhost:1", "LOCALHOST", "127.0.0.1", "[::1]:8787", "mcp.example.com", "mcp.example.com:443"])
    expect((await postToolCall(url, { host })).status, host).toBe(200);
  expect((await postToolCall(url, { host: "x.mcp.example.com" })).status).toBe(403);
  expect((await sendRawRequest(`${url}/health`, { headers: { host: "pod-7:8787" } })).status).toBe(200);
});

test("echoes an allowed Origin or the server's own in the CORS headers, including on a 401", async () => {
  const publicUrl = "https://mcp.example.com";
  const { url } = await startInvoiceProxy({ server: { publicUrl, allowedOrigins: [`${APP_ORIGIN}/`] } });
  for (const origin of [APP_ORIGIN, url, publicUrl]) {
    expect(await postToolCall(url, { origin })).toMatchObject({
      status: 200,
      headers: { "access-control-allow-origin": origin, "access-control-allow-credentials": "true", vary: "Origin" },
    });
  }
  expect(await postToolCall(url, { origin: APP_ORIGIN, authorization: "" })).toMatchObject({
    status: 401,
    headers: {
      "access-control-allow-origin": APP_ORIGIN,
      "access-control-expose-headers": expect.stringContaining("www-authenticate"),
    },
  });
  expect((await postToolCall(url, {})).headers).not.toHaveProperty("access-control-allow-origin");
});

test("rejects any other Origin with 403 and no CORS header", async () => {
  const { url, api } = await startInvoiceProxy({ server: { allowedOrigins: [APP_ORIGIN] } });
  const disallowedOrigins = [
    "null",
    "",
    "*",
    `${APP_ORIGIN}.other.example`,
    `${APP_ORIGIN}:8443`,
    "http://app.example.com",
    "http://localhost:1",
  ];
  for (const origin of disallowedOrigins) {
    const preflight = sendRawRequest(`${url}/mcp`, { method: "OPTIONS", headers: { origin } });
    for (const { status, headers } of [await postToolCall(url, { origin }), await preflight]) {
      expect(status, origin).toBe(403);
      expect(Object.keys(headers).filter((name) => name.startsWith("access-control"))).toEqual([]);
    }
  }
  expect(api.requests).toEqual([]);
});

test("serves a preflight request without a credential, and allows the headers that clients send", async () => {
  const { url } = await startInvoiceProxy({
    server: { allowedOrigins: [APP_ORIGIN] },
    upstream: { forwardHeaders: ["X-Tenant"] },
  });
  const { status, headers } = await sendRawRequest(`${url}/mcp`, {
    method: "OPTIONS",
    headers: { origin: APP_ORIGIN },
  });
  expect(status).toBe(204);
  expect(headers["access-control-allow-methods"]).toBe("POST");
  expect(headers["access-control-allow-headers"].split(", ")).toEqual(
    expect.arrayContaining(["authorization", "content-type", "mcp-protocol-version", "mcp-name", "x-tenant"]),
  );
});

test.each(["*", "https://*.example.com"])("fails to start with %s in server.allowedOrigins", async (origin) => {
  await expect(startInvoiceProxy({ server: { allowedOrigins: [origin] } })).rejects.toThrow(
    expect.objectContaining({ code: "invalidSetting", message: expect.stringMatching(/server\.allowedOrigins.*\*/) }),
  );
});
