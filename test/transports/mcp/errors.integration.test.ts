import { describe, expect, test } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { getErrorCode } from "../../support/error-codes.ts";
import { handleInvoiceRequest, INVOICE_API_SPEC, startInvoiceProxy } from "../../support/invoice-api.ts";
import { PROTOCOL_VERSIONS, sendVersionedRequest } from "../../support/mcp-protocol.ts";
import { startVitrine } from "../../support/vitrine.ts";

/** Retries last until the timeout. */
const SHORT_TIMEOUT = { timeoutMs: 800 };
const API_ERROR_DETAIL = "Period closed";

const createFailingHandler = (status) => (_, response) => sendJson(response, { detail: API_ERROR_DETAIL }, status);

test.each([
  ["", -32700],
  ['{"jsonrpc":"2.0",', -32700],
  ['{"jsonrpc":"2.0","id":1,"method":"ping"} x', -32700],
  ["7", -32600],
  ["null", -32600],
  ['{"id":1,"method":"ping"}', -32600],
  ['{"jsonrpc":"2.0","id":1}', -32600],
  ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600],
  ['{"jsonrpc":"2.0","id":1.5,"method":"ping"}', -32600],
  ['{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', -32600],
])("rejects %j with %i", async (body, code) => {
  const { post } = await startInvoiceProxy();
  expect(await post(body)).toMatchObject({ status: 400, error: { code } });
});

test("rejects an unknown tool with -32602, and suggests the closest name", async () => {
  const { call } = await startInvoiceProxy({ errors: "result" });
  const { error, errorCode } = await call("invoice.lst");
  expect(errorCode).toBe("unknownTool");
  expect(error).toEqual({ code: -32602, message: expect.stringMatching(/"invoice\.lst".*"invoices\.list"/) });
});

test.each(PROTOCOL_VERSIONS)(
  "reports an unknown argument as isError from 2025-11-25 on, and as -32602 before: %s",
  async (protocolVersion) => {
    const vitrine = await startInvoiceProxy();
    const { message, result, error } = await sendVersionedRequest(vitrine, protocolVersion, "tools/call", {
      name: "invoices.list",
      arguments: { stauts: "paid" },
    });
    const expectedText = expect.stringMatching(/"stauts".*"status"/);
    expect(message).toMatchObject(
      protocolVersion >= "2025-11-25"
        ? { result: { isError: true, content: [{ text: expectedText }] } }
        : { error: { code: -32602, message: expectedText } },
    );
    expect(getErrorCode(error?.message ?? result.content[0].text)).toBe("unknownArgument");
    expect(vitrine.api.requests).toEqual([]);
  },
);

describe.each(["protocol", "result"])("with errors: %s", (errors) => {
  /** Asserts that `response` is the error `errorCode`, in the format that the setting `errors` selects. */
  function expectCallError(response, { errorCode, data, httpStatus = 200, rpcCode = -32000, messagePattern }) {
    expect(response.status).toBe(httpStatus);
    expect(response.errorCode).toBe(errorCode);
    if (messagePattern) expect(response.text).toMatch(messagePattern);
    expect(response.text).toContain(String(data.status));
    expect(response.message).toMatchObject(
      errors === "result" ? { result: { isError: true } } : { error: { code: rpcCode, data } },
    );
  }

  test.each([400, 403, 404, 422, 429, 500, 503])("reports API status %i with its detail and a hint", async (status) => {
    const { call } = await startInvoiceProxy({ errors, upstream: SHORT_TIMEOUT }, createFailingHandler(status));
    expectCallError(await call("invoices.get", { id: 7 }), {
      errorCode: "upstreamError",
      data: { status },
      messagePattern: new RegExp(`${API_ERROR_DETAIL}\\. \\w+`),
    });
  });

  test("reports an unreachable API as 502", async () => {
    const { call, api } = await startInvoiceProxy({ errors, upstream: SHORT_TIMEOUT });
    api.close();
    expectCallError(await call("invoices.list"), {
      errorCode: "upstreamUnreachable",
      data: { status: 502 },
      messagePattern: new URL(api.url).host,
    });
  });

  test("reports a malformed API response as 502", async () => {
    const { call } = await startInvoiceProxy({ errors }, (_, response) => sendJson(response, '{"items":[{"id":'));
    expectCallError(await call("invoices.list"), { errorCode: "malformedResponse", data: { status: 502 } });
  });

  test("reports an API timeout as 504", async () => {
    const { call } = await startInvoiceProxy({ errors, upstream: { timeoutMs: 50 } }, () => {});
    expectCallError(await call("invoices.list"), { errorCode: "upstreamTimeout", data: { status: 504 } });
  });

  test("sends HTTP 401 with a challenge if the API rejects the caller's credential", async () => {
    const { call } = await startInvoiceProxy({ errors });
    const response = await call("invoices.get", { id: "status-401" });
    expectCallError(response, { errorCode: "upstreamRejectedCaller", data: { status: 401 }, httpStatus: 401 });
    expect(response.headers.get("www-authenticate")).toMatch(/^Bearer /);
  });

  test("sends no challenge if the API rejects the stored credential, which signing in cannot fix", async () => {
    const upstream = { url: (await startApi(handleInvoiceRequest)).url, auth: { bearer: "stored-token" } };
    const { call } = await startVitrine({ spec: INVOICE_API_SPEC, errors, upstream }, { trustLocal: true });
    const response = await call("invoices.get", { id: "status-401" }, { token: null });
    expectCallError(response, { errorCode: "upstreamError", data: { status: 401 }, messagePattern: /upstream\.auth/ });
    expect(response.headers.get("www-authenticate")).toBeNull();
  });

  test("sends HTTP 401 with a challenge if the request has no credential", async () => {
    const { call, api } = await startInvoiceProxy({ errors, upstream: { auth: { bearer: "stored-token" } } });
    const response = await call("invoices.list", {}, { token: null });
    expectCallError(response, { errorCode: "missingCredential", data: { status: 401 }, httpStatus: 401 });
    expect(response.headers.get("www-authenticate")).toMatch(/^Bearer /);
    expect(api.requests).toEqual([]);
  });

  test("reports an exceeded rate limit as 429", async () => {
    const { call } = await startInvoiceProxy({ errors, limits: { callsPerMinute: 1 } });
    // The rate-limit window can roll over between two calls, but not twice within three.
    const responses = [await call("invoices.list"), await call("invoices.list"), await call("invoices.list")];
    const rejectedResponse = responses.find(({ failed }) => failed);
    expectCallError(rejectedResponse, {
      errorCode: "rateLimited",
      data: { status: 429, retryAfterSeconds: expect.any(Number) },
      messagePattern: /callsPerMinute/,
    });
  });

  test("reports a tool that an agent may not use, and an inactive agent, as 403", async () => {
    const agents = { reader: { tools: ["invoices.get"] }, retired: { tools: ["*"], active: false } };
    const { call, api } = await startInvoiceProxy({ errors, agents });
    for (const [agentId, errorCode] of [
      ["reader", "toolNotAllowed"],
      ["retired", "inactiveAgent"],
    ]) {
      const response = await call("invoices.list", {}, { headers: { "x-agent-id": agentId } });
      expectCallError(response, { errorCode, data: { status: 403 }, rpcCode: -32003, messagePattern: agentId });
    }
    expect(api.requests).toEqual([]);
  });

  test("reports a rejected SQL statement as isError, and an API failure during a table load as an API error", async () => {
    let handleApiRequest = handleInvoiceRequest;
    const { call } = await startInvoiceProxy({ errors }, (request, response) => handleApiRequest(request, response));
    expect(await call("sql.query", { sql: "DROP TABLE invoices" })).toMatchObject({
      result: { isError: true },
      errorCode: "statementNotAllowed",
      text: expect.stringContaining("SELECT"),
    });

    handleApiRequest = createFailingHandler(403);
    expectCallError(await call("sql.query", { sql: "SELECT count(*) FROM invoices" }), {
      errorCode: "tableFetchFailed",
      data: { status: 403 },
      messagePattern: API_ERROR_DETAIL,
    });
  });
});
