import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { test } from "vitest";
import { checkRegressionCase } from "./check-case.ts";

const RECORD_JSON = '{"id":"rec_alpha"}';
const buildEncodedCase = (encoding, responseBody) => ({
  responseBody,
  responseHeaders: { "content-encoding": encoding },
  expectedSubstrings: ["rec_alpha"],
});
/** A case whose result must contain `responseBody` unchanged. */
const buildVerbatimCase = (responseBody, contentType) => ({
  responseBody,
  contentType,
  expectedSubstrings: [responseBody],
});

const SUCCESS_CASES = {
  "no content": { responseStatus: 204, responseBody: "", expectedSubstrings: ["null"] },
  empty: { responseBody: "", expectedSubstrings: ["null"] },
  "empty with Content-Encoding gzip": { ...buildEncodedCase("gzip", ""), expectedSubstrings: ["null"] },
  "empty array": buildVerbatimCase("[]"),
  "empty object": buildVerbatimCase("{}"),
  null: buildVerbatimCase("null"),
  zero: buildVerbatimCase("0"),
  false: buildVerbatimCase("false"),
  text: buildVerbatimCase('"paid"'),
  numbers: buildVerbatimCase("[1.10,1e400,-0.0,1.10]"),
  "duplicate rows": buildVerbatimCase('[{"a":1},{"a":1}]'),
  "mixed rows": buildVerbatimCase('[null,{"a":1},[2]]'),
  "a field named error": {
    responseBody: '{"id":"rec_alpha","error":null,"status":"failed"}',
    expectedSubstrings: ["failed"],
  },
  "field names from Object.prototype": buildVerbatimCase('{"__proto__":{"a":1},"constructor":2}'),
  "other envelope members": {
    responseBody: '{"data":[{"id":1}],"included":[{"id":"rec_beta"}],"sum":1.50}',
    expectedSubstrings: ["rec_beta", "1.50"],
  },
  "record with lines": {
    responseBody: '{"id":"rec_alpha","total":12.50,"lines":[{"id":1}]}',
    expectedSubstrings: ["rec_alpha", "12.50"],
  },
  "non-secret fields with secret-like names": {
    responseBody: '{"token_symbol":"USDC","key":"rent","tokens_used":7}',
    expectedSubstrings: ["USDC", "rent", "7"],
  },
  accepted: { responseStatus: 202 },
  "byte order mark": { responseBody: `\uFEFF${RECORD_JSON}`, expectedSubstrings: ["rec_alpha"] },
  "vendor type": { contentType: "application/vnd.api+json; version=2" },
  "uppercase media type": { contentType: 'Application/JSON; Charset="UTF-8"' },
  "no type": { contentType: null },
  "JSON as text": { contentType: "text/plain" },
  "JSON as HTML": { contentType: "text/html" },
  "JSON as bytes": { contentType: "application/octet-stream" },
  "a MySQL charset name": { contentType: "application/json; charset=utf8mb4" },
  latin1: {
    contentType: "application/json; charset=iso-8859-1",
    responseBody: Buffer.from('{"a":"café"}', "latin1"),
    expectedSubstrings: ["café"],
  },
  "UTF-16": {
    contentType: "text/csv; charset=utf-16",
    responseBody: Buffer.from("\uFEFFcafé", "utf16le"),
    expectedSubstrings: ["café"],
  },
  "long non-ASCII text": buildVerbatimCase(`"${"ż😀".repeat(6000)}"`),
  "plain text": buildVerbatimCase("007 paid", "text/plain"),
  XML: buildVerbatimCase("<a>1.10</a>", "application/xml"),
  YAML: buildVerbatimCase("a: 1.10", "application/yaml"),
  lines: {
    contentType: "application/x-ndjson",
    responseBody: '{"id":"rec_alpha"}\n{"id":"rec_beta"}\n',
    expectedSubstrings: ["rec_alpha", "rec_beta"],
  },
  PDF: {
    contentType: "application/pdf",
    responseBody: Buffer.from("%PDF\xff\xfe", "latin1"),
    forbiddenSubstrings: ["\uFFFD"],
  },
  brotli: buildEncodedCase("br", brotliCompressSync(RECORD_JSON)),
  deflate: buildEncodedCase("deflate", deflateSync(RECORD_JSON)),
  "raw deflate": buildEncodedCase("deflate", deflateRawSync(RECORD_JSON)),
  identity: buildEncodedCase("identity", RECORD_JSON),
  "a charset in Content-Encoding": buildEncodedCase("UTF-8", RECORD_JSON),
};

const buildFailureCase = (responseStatus, responseBody, expectedSubstrings, contentType) => ({
  shouldFail: true,
  responseStatus,
  responseBody,
  expectedSubstrings,
  contentType,
});

const FAILURE_CASES = {
  problem: buildFailureCase(
    422,
    '{"title":"Invalid","detail":"Period is closed","errors":[{"field":"day","message":"too early"}]}',
    ["422", "Period is closed", "too early"],
    "application/problem+json",
  ),
  nested: buildFailureCase(400, '{"error":{"code":"bad_day","message":"No such day","param":"since"}}', [
    "No such day",
    "bad_day",
    "since",
  ]),
  "list of validation errors": buildFailureCase(422, '{"detail":[{"loc":["query","year"],"msg":"not a year"}]}', [
    "year",
    "not a year",
  ]),
  "errors keyed by field": buildFailureCase(400, '{"message":"Invalid","errors":{"day":["too early"]}}', ["too early"]),
  "unknown shape": buildFailureCase(409, '{"why":"locked","id":9007199254740993}', ["locked", "9007199254740993"]),
  text: buildFailureCase(403, "Plan too small", ["403", "Plan too small"], "text/plain"),
  HTML: buildFailureCase(
    500,
    "<html><body><h1>Down for repairs</h1></body></html>",
    ["500", "Down for repairs"],
    "text/html",
  ),
  "HTML as JSON": buildFailureCase(500, "<h1>Down for repairs</h1>", ["Down for repairs"]),
  XML: buildFailureCase(400, "<Error><Message>No such day</Message></Error>", ["No such day"], "application/xml"),
  empty: buildFailureCase(404, "", ["404"]),
  null: buildFailureCase(500, "null", ["500"]),
  compressed: {
    ...buildFailureCase(400, gzipSync('{"message":"No such day"}'), ["No such day"]),
    responseHeaders: { "content-encoding": "gzip" },
  },
  "echoes the token": {
    ...buildFailureCase(403, '{"message":"Bad test-token"}', ["Bad"]),
    forbiddenSubstrings: ["test-token"],
  },
  "a distant Retry-After date": {
    ...buildFailureCase(503, '{"message":"Closed"}', ["Closed"]),
    responseHeaders: { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" },
  },
  "partial content": buildFailureCase(206, RECORD_JSON, ["206"]),
  "truncated JSON": buildFailureCase(200, '{"data":[{"id":1},', []),
  "sign-in page": buildFailureCase(200, "<!doctype html><title>Sign in</title>", [], "text/html"),
  "redirect without Location": buildFailureCase(302, "", ["302"]),
  "truncated gzip": {
    ...buildFailureCase(200, gzipSync(RECORD_JSON).subarray(0, 20), []),
    responseHeaders: { "content-encoding": "gzip" },
  },
};

test.each(Object.entries(SUCCESS_CASES))("list response: %s", (_, regressionCase) =>
  checkRegressionCase(regressionCase),
);
test.each(Object.entries(SUCCESS_CASES))("record response: %s", (_, regressionCase) =>
  checkRegressionCase({ ...regressionCase, path: "/invoices/{id}", args: { id: "7" } }),
);
test.each(Object.entries(FAILURE_CASES))("error response: %s", (_, regressionCase) =>
  checkRegressionCase(regressionCase),
);
