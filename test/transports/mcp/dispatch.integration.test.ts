import fc from "fast-check";
import { expect, test } from "vitest";
import { Cancellation } from "../../../src/core/cancellation.ts";
import { dispatchMcpMessage } from "../../../src/transports/mcp/dispatch.ts";
import { parseJsonRpcMessage } from "../../../src/transports/mcp/jsonrpc.ts";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { PROTOCOL_VERSIONS } from "../../support/mcp-protocol.ts";
import { FAST_CHECK_OPTIONS, messageArbitrary } from "./message-arbitrary.ts";

/** The internal error, -32603, is deliberately absent. */
const EXPECTED_ERROR_CODES = [-32700, -32600, -32601, -32602, -32000, -32022];

/** Returns a function that dispatches JSON text as the local caller, and resolves to the response body, if any. */
async function startDispatcher() {
  const { service } = await startInvoiceProxy({ allowPrefixes: ["/invoices"] });
  const requestContext = {
    transport: "stdio",
    caller: await service.access.getLocalCaller(),
    cancellation: new Cancellation(),
  };
  return async (text, negotiatedVersion) => {
    const response = await dispatchMcpMessage(parseJsonRpcMessage(Buffer.from(text)), {
      service,
      requestContext,
      negotiatedVersion,
      toolListOptions: service.settings.tools,
    });
    return response && String(response.body);
  };
}

test("returns a well-formed response with the same id to any message with an id, and never an internal error", async () => {
  const dispatchText = await startDispatcher();
  const versionArbitrary = fc.constantFrom(undefined, ...PROTOCOL_VERSIONS);
  const property = fc.asyncProperty(messageArbitrary, versionArbitrary, async (message, negotiatedVersion) => {
    const body = await dispatchText(JSON.stringify(message), negotiatedVersion);
    if (body === undefined) return void expect(message).not.toHaveProperty("id");
    expect(body).not.toContain("\n");
    const { jsonrpc, id, result, error } = JSON.parse(body);
    expect([jsonrpc, Boolean(result)]).toEqual(["2.0", !error]);
    if (error) expect(EXPECTED_ERROR_CODES, error.message).toContain(error.code);
    if (typeof message.id === "string" || Number.isSafeInteger(message.id)) expect(id === message.id).toBe(true);
  });
  await fc.assert(property, FAST_CHECK_OPTIONS);
});

test("returns the same responses for a batch as for its messages sent separately", async () => {
  const dispatchText = await startDispatcher();
  const unversionedMessageArbitrary = messageArbitrary.filter(({ params }) => params?._meta === undefined);
  const batchArbitrary = fc.array(unversionedMessageArbitrary, { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(batchArbitrary, async (batch) => {
    const bodies = (await Promise.all(batch.map((message) => dispatchText(JSON.stringify(message))))).filter(Boolean);
    expect(await dispatchText(JSON.stringify(batch))).toBe(bodies.length > 0 ? `[${bodies.join(",")}]` : undefined);
  });
  await fc.assert(property, { ...FAST_CHECK_OPTIONS, numRuns: 100 });
});

test("preserves every digit of an integer id of any size", async () => {
  const dispatchText = await startDispatcher();
  const property = fc.asyncProperty(fc.bigInt(), async (id) => {
    const body = await dispatchText(`{"jsonrpc":"2.0","id":${id},"method":"ping"}`);
    expect(body).toBe(`{"jsonrpc":"2.0","id":${id},"result":{}}`);
  });
  await fc.assert(property, FAST_CHECK_OPTIONS);
});
