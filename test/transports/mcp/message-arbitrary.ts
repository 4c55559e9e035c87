/** A fast-check generator of JSON-RPC messages, most of which are valid or nearly valid. */
import fc from "fast-check";
import { buildStatelessMeta, PROTOCOL_VERSIONS } from "../../support/mcp-protocol.ts";

export const FAST_CHECK_OPTIONS = { seed: 20_260_728, numRuns: 500 };

const jsonArbitrary = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" });
/** Generates from `arbitrary` six times out of seven, and otherwise any JSON value. */
const mixWithRandomJson = (arbitrary) => fc.oneof({ weight: 6, arbitrary }, jsonArbitrary);

const argumentNameArbitrary = fc.constantFrom("id", "page", "_cursor", "_fields", "__proto__");
const paramsArbitrary = fc.record(
  {
    name: mixWithRandomJson(fc.constantFrom("invoices.get", "invoices_list", "__proto__")),
    uri: mixWithRandomJson(fc.string().map((suffix) => `/invoices/${suffix}`)),
    arguments: mixWithRandomJson(fc.dictionary(argumentNameArbitrary, jsonArbitrary)),
    _meta: mixWithRandomJson(fc.constantFrom(...PROTOCOL_VERSIONS, "").map(buildStatelessMeta)),
  },
  { requiredKeys: ["name"] },
);

export const messageArbitrary = fc.record(
  {
    jsonrpc: mixWithRandomJson(fc.constant("2.0")),
    id: mixWithRandomJson(fc.oneof(fc.integer(), fc.string())),
    method: mixWithRandomJson(
      fc.constantFrom("tools/call", "tools/call", "tools/list", "initialize", "resources/read", "toString"),
    ),
    params: mixWithRandomJson(paramsArbitrary),
  },
  { requiredKeys: ["jsonrpc", "method", "params"] },
);
