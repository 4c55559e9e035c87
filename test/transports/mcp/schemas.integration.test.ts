import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect, test } from "vitest";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import {
  PROTOCOL_VERSIONS,
  parseSseEvents,
  STATELESS_VERSION,
  sendVersionedRequest,
} from "../../support/mcp-protocol.ts";
import { findSharedPath } from "../../support/prerequisites.ts";

const schemaDirectory = findSharedPath("mcp-schema");

/** Returns a function that validates `value` against the first of `typeNames` that `protocolVersion` defines. */
function createSchemaAssertion(protocolVersion) {
  const schema = JSON.parse(readFileSync(join(schemaDirectory, `${protocolVersion}.json`), "utf8"));
  const definitionsKey = schema.$defs ? "$defs" : "definitions";
  const ajv = addFormats(new (schema.$defs ? Ajv2020 : Ajv)({ strict: false })).addSchema(schema, "mcp");
  return (value, ...typeNames) => {
    const validate = ajv.getSchema(`mcp#/${definitionsKey}/${typeNames.find((name) => schema[definitionsKey][name])}`);
    expect(validate(value) || validate.errors, `${typeNames[0]}: ${JSON.stringify(value)}`).toBe(true);
  };
}

test.skipIf(!schemaDirectory).each(PROTOCOL_VERSIONS)(
  "responses match the published schema of %s",
  async (protocolVersion) => {
    const expectSchemaMatch = createSchemaAssertion(protocolVersion);
    const vitrine = await startInvoiceProxy({ allowPrefixes: ["books://"] });
    const vitrineWithResultErrors = await startInvoiceProxy({ errors: "result" });
    const sendRequest = (...request) => sendVersionedRequest(vitrine, protocolVersion, ...request);
    const buildCallParams = (id, name = "invoices.get") => ({ name, arguments: { id } });
    const successCases = [
      [
        protocolVersion === STATELESS_VERSION ? "DiscoverResult" : "InitializeResult",
        protocolVersion === STATELESS_VERSION ? "server/discover" : "initialize",
      ],
      ...(protocolVersion === STATELESS_VERSION ? [] : [["EmptyResult", "ping"]]),
      ["ListToolsResult", "tools/list"],
      ["ListToolsResult", "tools/list", {}, { queryString: "?names=underscore&discovery=search" }],
      ["CallToolResult", "tools/call", buildCallParams(7)],
      ["CallToolResult", "tools/call", { name: "invoices.list" }],
      ["CallToolResult", "tools/call", buildCallParams(7, "invoices.scan")],
      ["CallToolResult", "tools/call", buildCallParams("FV 7 ż", "invoices.pdf")],
      ["ListResourcesResult", "resources/list"],
      ["ListResourceTemplatesResult", "resources/templates/list"],
      ["ReadResourceResult", "resources/read", { uri: "books://invoices/7" }],
      ["ReadResourceResult", "resources/read", { uri: "books://invoices/7/pdf" }],
    ];
    for (const [resultType, ...request] of successCases) {
      const { message } = await sendRequest(...request);
      expectSchemaMatch(message, "JSONRPCResultResponse", "JSONRPCResponse");
      expectSchemaMatch(message.result, resultType);
      expect(message.result.isError).toBeUndefined();
    }

    for (const request of [
      ["prompts/list"],
      ["tools/call", { name: "invoices.nothing" }],
      ["tools/call", { name: "invoices.get", arguments: [] }],
      ["tools/call", buildCallParams("status-404")],
      ["tools/call", buildCallParams("status-401")],
      ["tools/call", buildCallParams(7), { token: null }],
      ["resources/read", { uri: "other://invoices/7" }],
      ["resources/read", { uri: "books://invoices/status-500" }],
    ]) {
      expectSchemaMatch((await sendRequest(...request)).message, "JSONRPCErrorResponse", "JSONRPCError");
    }
    expectSchemaMatch((await sendRequest("tools/call", { name: "invoices.get" })).message, "JSONRPCMessage");
    const { result } = await sendVersionedRequest(
      vitrineWithResultErrors,
      protocolVersion,
      "tools/call",
      buildCallParams("status-404"),
    );
    expectSchemaMatch(result, "CallToolResult");
    expect(result.isError).toBe(true);

    const paramsWithProgress = { name: "invoices.list", arguments: { _rows: 6 }, _meta: { progressToken: 0 } };
    const { raw } = await sendRequest("tools/call", paramsWithProgress, {
      headers: { accept: "application/json, text/event-stream" },
    });
    const events = parseSseEvents(raw);
    expectSchemaMatch(events.pop().result, "CallToolResult");
    expect(events.length).toBeGreaterThan(0);
    for (const event of events) expectSchemaMatch(event, "ProgressNotification");

    if (protocolVersion === "2025-03-26") {
      const batch = ["ping", "nothing"].map((method, id) => ({ jsonrpc: "2.0", id, method }));
      expectSchemaMatch((await vitrine.post(batch)).message, "JSONRPCBatchResponse");
    }
    if (protocolVersion >= "2025-11-25")
      expectSchemaMatch((await vitrine.post("{", { protocolVersion })).message, "JSONRPCErrorResponse");
    if (protocolVersion === STATELESS_VERSION) {
      expectSchemaMatch(
        (await sendRequest("tools/list", {}, { headers: { "mcp-method": "ping" } })).message,
        "HeaderMismatchError",
      );
      expectSchemaMatch(
        (await vitrine.rpc("tools/list", {}, { protocolVersion: "2099-01-01" })).message,
        "UnsupportedProtocolVersionError",
      );
    }
  },
);
