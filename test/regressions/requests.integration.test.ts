import { test } from "vitest";
import { buildQueryParameter, buildSpec } from "../support/api.ts";
import { checkRegressionCase } from "./check-case.ts";

const STRING_ARRAY_SCHEMA = { type: "array", items: { type: "string" } };
const RANGE_SCHEMA = { type: "object", properties: { from: { type: "string" }, to: { type: "string" } } };
const buildPathParameter = (name, type = "string", overrides = {}) =>
  buildQueryParameter(name, type, { in: "path", required: true, ...overrides });
const buildHeaderParameter = (name, type = "string", overrides = {}) =>
  buildQueryParameter(name, type, { in: "header", ...overrides });
/** A case that passes `id` for the path parameter of `/invoices/{id}`. */
const buildPathCase = (type, id, expectedUrl, overrides) => ({
  path: "/invoices/{id}",
  parameters: [buildPathParameter("id", type, overrides)],
  args: { id },
  expectedUrl,
});
/** A case that passes `value` for the query parameter `q` of `/invoices`. */
const buildQueryCase = (type, value, expectedQuery, overrides) => ({
  parameters: [buildQueryParameter("q", type, overrides)],
  args: { q: value },
  expectedUrl: `/invoices${expectedQuery}`,
});
const REJECTED_WITHOUT_REQUEST = { shouldFail: true, expectedUrl: null };

test.each(
  Object.entries({
    zero: buildPathCase("integer", 0, "/invoices/0"),
    false: buildPathCase("boolean", false, "/invoices/false"),
    unicode: buildPathCase("string", "Zażółć😀", "/invoices/Za%C5%BC%C3%B3%C5%82%C4%87%F0%9F%98%80"),
    "leading zeros": buildPathCase("string", "007", "/invoices/007"),
    "replacement patterns": buildPathCase("string", "$&$1", "/invoices/%24%26%241"),
    "already escaped": buildPathCase("string", "a%2Fb", "/invoices/a%252Fb"),
    "a leading slash": buildPathCase("string", "/a/b", "/invoices/%2Fa%2Fb"),
    "dots inside a segment": buildPathCase("string", "v1..2", "/invoices/v1..2"),
    "a traversal": { ...buildPathCase("string", "a/../b"), ...REJECTED_WITHOUT_REQUEST },
    empty: { ...buildPathCase("string", ""), ...REJECTED_WITHOUT_REQUEST },
    null: { ...buildPathCase("string", null), ...REJECTED_WITHOUT_REQUEST },
    "one dot": { ...buildPathCase("string", "."), ...REJECTED_WITHOUT_REQUEST },
    array: buildPathCase(STRING_ARRAY_SCHEMA, ["a", "b,c"], "/invoices/a,b%2Cc"),
    label: buildPathCase(STRING_ARRAY_SCHEMA, ["a", "b"], "/invoices/.a.b", { style: "label", explode: true }),
    matrix: buildPathCase(STRING_ARRAY_SCHEMA, ["a", "b"], "/invoices/;id=a;id=b", { style: "matrix", explode: true }),
    "long number": { ...buildPathCase("integer", 0, "/invoices/9007199254740993"), args: '{"id":9007199254740993}' },
    "number for a string": { ...buildPathCase("string", 12, "/invoices/12"), skipSchemaValidation: true },
    "not marked required": {
      ...buildPathCase("string", undefined, null, { required: false }),
      ...REJECTED_WITHOUT_REQUEST,
    },
    undeclared: { path: "/invoices/{id}", args: { id: "7" }, expectedUrl: "/invoices/7" },
    "used twice": { ...buildPathCase("string", "7", "/books/7/invoices/7"), path: "/books/{id}/invoices/{id}" },
    "braces in a value": {
      path: "/books/{a}/invoices/{b}",
      parameters: [buildPathParameter("a"), buildPathParameter("b")],
      args: { a: "{b}", b: "x" },
      expectedUrl: "/books/%7Bb%7D/invoices/x",
    },
    suffix: { ...buildPathCase("string", "7", "/invoices/7.json"), path: "/invoices/{id}.json" },
    "two parameters in one segment": {
      path: "/rates/{from}-{to}",
      parameters: [buildPathParameter("from"), buildPathParameter("to")],
      args: { from: "EUR", to: "PLN" },
      expectedUrl: "/rates/EUR-PLN",
    },
    "names with punctuation": {
      path: "/books/{book-id}/invoices/{invoice.id}",
      parameters: [buildPathParameter("book-id"), buildPathParameter("invoice.id")],
      args: { "book-id": "a", "invoice.id": "b" },
      expectedUrl: "/books/a/invoices/b",
    },
    "trailing slash": { ...buildPathCase("string", "7", "/invoices/7/"), path: "/invoices/{id}/" },
    "custom method": { ...buildPathCase("string", "7", "/invoices/7:summary"), path: "/invoices/{id}:summary" },
    "OData key": { ...buildPathCase("integer", 7, "/Invoices(7)"), path: "/Invoices({id})" },
    root: { path: "/", expectedUrl: "/" },
    "fixed query": {
      path: "/invoices?kind=sales",
      parameters: [buildQueryParameter("q")],
      args: { q: "x" },
      expectedUrl: "/invoices?q=x&kind=sales",
    },
    "query template": {
      path: "/invoices{?q}",
      parameters: [buildQueryParameter("q")],
      args: { q: "a" },
      expectedUrl: "/invoices?q=a",
    },
    "query placeholder": {
      path: "/invoices?q={q}",
      parameters: [buildQueryParameter("q")],
      args: { q: "a" },
      expectedUrl: "/invoices?q=a",
    },
    fragment: { path: "/invoices#byDay", expectedUrl: "/invoices" },
    "a space in the template": { path: "/open invoices", expectedUrl: "/open%20invoices" },
    "with a default": { ...buildPathCase({ type: "string", default: "1" }), ...REJECTED_WITHOUT_REQUEST },
    "path level, overridden": {
      spec: {
        ...buildSpec({}),
        paths: {
          "/books/{id}/invoices": {
            parameters: [buildPathParameter("id"), buildQueryParameter("q", "integer", { required: true })],
            get: { parameters: [buildQueryParameter("q")] },
          },
        },
      },
      args: { id: "b", q: "x" },
      expectedUrl: "/books/b/invoices?q=x",
    },
  }),
)("path: %s", (_, regressionCase) => checkRegressionCase(regressionCase));

test.each(
  Object.entries({
    zero: buildQueryCase("integer", 0, "?q=0"),
    false: buildQueryCase("boolean", false, "?q=false"),
    empty: buildQueryCase("string", "", "?q="),
    "empty array": buildQueryCase(STRING_ARRAY_SCHEMA, [], ""),
    "large number": buildQueryCase("number", 1e21, "?q=1000000000000000000000"),
    "small number": buildQueryCase("number", 1e-7, "?q=0.0000001"),
    "multiple of a cent": { ...buildQueryCase({ type: "number", multipleOf: 0.01 }, 19.99, "?q=19.99") },
    "JSON-like text": buildQueryCase("string", '["a"]', '?q=["a"]'),
    "the word null": buildQueryCase("string", "null", "?q=null"),
    "whitespace is preserved": buildQueryCase("string", " a\nb ", "?q= a\nb "),
    "optional default": buildQueryCase({ type: "string", default: "open" }, undefined, ""),
    "required, with one enum value": buildQueryCase({ enum: ["v2"] }, undefined, "?q=v2", { required: true }),
    "empty list of keys": {
      parameters: [buildQueryParameter("customer_ids", STRING_ARRAY_SCHEMA)],
      args: { customer_ids: [] },
      ...REJECTED_WITHOUT_REQUEST,
    },
    exponents: {
      ...buildQueryCase({ type: "array", items: { type: "number" } }, [], "?q=-0.0125&q=12.5&q=50&q=0.5"),
      args: '{"q":[-1.25e-2,1.25E1,0.5e2,5e-1]}',
    },
    "a date for a Hydra filter": {
      parameters: [buildQueryParameter("day[after]")],
      args: { day_after: "2026-01-01" },
      expectedUrl: "/invoices?day[after]=2026-01-01",
    },
    "a union with null": buildQueryCase(
      { anyOf: [STRING_ARRAY_SCHEMA, { type: "integer" }, { type: "null" }] },
      null,
      "",
    ),
    "required, missing": {
      ...buildQueryCase("string", undefined, "", { required: true }),
      ...REJECTED_WITHOUT_REQUEST,
    },
    "outside the enum": { ...buildQueryCase({ enum: ["a"] }, "b"), ...REJECTED_WITHOUT_REQUEST },
    "enum of numbers typed as text": buildQueryCase({ type: "string", enum: [1, 2] }, "1", "?q=1"),
    "enum of text typed as numbers": buildQueryCase({ type: "integer", enum: ["1", "2"] }, 1, "?q=1"),
    "enum of text typed as boolean": buildQueryCase({ type: "boolean", enum: ["true", "false"] }, true, "?q=true"),
    "enum on the array": buildQueryCase({ ...STRING_ARRAY_SCHEMA, enum: ["a", "b"] }, ["a"], "?q=a"),
    "nullable enum": buildQueryCase({ type: "string", enum: ["a"], nullable: true }, null, ""),
    "a scalar for an array": { ...buildQueryCase(STRING_ARRAY_SCHEMA, "a", "?q=a"), skipSchemaValidation: true },
    "a list as JSON text": {
      ...buildQueryCase(STRING_ARRAY_SCHEMA, '["a","b"]', "?q=a&q=b"),
      skipSchemaValidation: true,
    },
    "an item in brackets": {
      ...buildQueryCase(STRING_ARRAY_SCHEMA, "[draft]", "?q=[draft]"),
      skipSchemaValidation: true,
    },
    "an object as JSON text": { ...buildQueryCase(RANGE_SCHEMA, '{"to":"b"}', "?to=b"), skipSchemaValidation: true },
    "empty object": buildQueryCase(RANGE_SCHEMA, {}, "", { explode: false }),
    "large integer": buildQueryCase("integer", 1e21, "?q=1000000000000000000000"),
    "a date in the format of its pattern": buildQueryCase(
      { type: "string", format: "date", pattern: "^\\d{8}$" },
      "20260131",
      "?q=20260131",
    ),
    "a date in the format of its example": buildQueryCase(
      { type: "string", format: "date", example: "31/01/2026" },
      "01/02/2026",
      "?q=01/02/2026",
    ),
    "a date from an enum": buildQueryCase({ type: "string", format: "date", enum: ["today"] }, "today", "?q=today"),
    "an invalid calendar date": {
      ...buildQueryCase({ type: "string", format: "date", example: "2026-01-31" }, "2026-02-30"),
      ...REJECTED_WITHOUT_REQUEST,
    },
    "null within allOf": buildQueryCase({ allOf: [{ type: "string", nullable: true }] }, null, ""),
    "fields by pattern": buildQueryCase({ ...RANGE_SCHEMA, patternProperties: { "^x": {} } }, { x1: "a" }, "?x1=a"),
    "additionalProperties within allOf": buildQueryCase(
      { allOf: [RANGE_SCHEMA, { type: "object", additionalProperties: { type: "string" } }] },
      { z: "a" },
      "?z=a",
    ),
    "no items": buildQueryCase({ type: "array" }, [1, "a"], "?q=1&q=a"),
    tuple: buildQueryCase({ type: "array", items: [{ type: "integer" }, { type: "string" }] }, [1, "a"], "?q=1&q=a"),
    spaces: buildQueryCase(STRING_ARRAY_SCHEMA, ["a", "b"], "?q=a b", { style: "spaceDelimited" }),
    pipes: buildQueryCase(STRING_ARRAY_SCHEMA, ["a", "b"], "?q=a|b", { style: "pipeDelimited", explode: false }),
    object: buildQueryCase(RANGE_SCHEMA, { from: "a", to: "b" }, "?from=a&to=b"),
    "object without explode": buildQueryCase(RANGE_SCHEMA, { from: "a", to: "b" }, "?q=from,a,to,b", {
      explode: false,
    }),
    "object with arbitrary keys": buildQueryCase(
      { type: "object", additionalProperties: { type: "string" } },
      { "a b": "c" },
      "?q[a b]=c",
      {
        style: "deepObject",
      },
    ),
    "nested object": buildQueryCase({ type: "object" }, { a: { gte: 0 }, b: null }, "?q[a][gte]=0", {
      style: "deepObject",
    }),
    "deep array": buildQueryCase(STRING_ARRAY_SCHEMA, ["a", "b"], "?q[]=a&q[]=b", {
      style: "deepObject",
      explode: true,
    }),
    "deep array of objects": buildQueryCase({ type: "array", items: RANGE_SCHEMA }, [{ from: "a" }], "?q[0][from]=a", {
      style: "deepObject",
    }),
    "deepObject with a scalar alternative": buildQueryCase({ anyOf: [RANGE_SCHEMA, { type: "integer" }] }, 5, "?q=5", {
      style: "deepObject",
    }),
    content: buildQueryCase(undefined, { from: "a" }, '?q={"from":"a"}', {
      schema: undefined,
      content: { "application/json": { schema: RANGE_SCHEMA } },
    }),
    "no schema": buildQueryCase(undefined, 5, "?q=5", { schema: undefined }),
    "true schema": buildQueryCase(true, "a", "?q=a"),
    allOf: buildQueryCase(
      { allOf: [RANGE_SCHEMA, { properties: { day: { type: "integer" } } }] },
      { from: "a", day: 1 },
      "?from=a&day=1",
    ),
    "overlapping oneOf": buildQueryCase({ oneOf: [{ type: "integer" }, { type: "number" }] }, 1, "?q=1"),
    const: buildQueryCase({ const: "a" }, "a", "?q=a"),
    "unknown type": buildQueryCase({ type: "Date" }, "2026-01-01", "?q=2026-01-01"),
    "a date for a date-time": buildQueryCase({ type: "string", format: "date-time" }, "2026-01-01", "?q=2026-01-01"),
    "a non-UUID value for format uuid": buildQueryCase({ type: "string", format: "uuid" }, "inv_1", "?q=inv_1"),
    "a pattern in a non-JavaScript dialect": buildQueryCase(
      { type: "string", pattern: "(?i)^\\p{Alpha}++\\z" },
      "ab",
      "?q=ab",
    ),
    "a pattern with unnecessary escapes": buildQueryCase(
      { type: "string", pattern: "^[\\w-.]+\\_\\:$" },
      "a_:",
      "?q=a_:",
    ),
    "a pattern with slash delimiters": buildQueryCase({ type: "string", pattern: "/^a+$/i" }, "aa", "?q=aa"),
    "a pattern with Ruby anchors": buildQueryCase({ type: "string", pattern: "\\Aa+\\z" }, "aa", "?q=aa"),
    "required on a property": buildQueryCase(
      { type: "object", properties: { a: { type: "string", required: true } } },
      { a: "x" },
      "?a=x",
    ),
    "properties named as keywords": buildQueryCase(
      {
        type: "object",
        properties: { type: { type: "string" }, nullable: { type: "boolean" }, $ref: { type: "string" } },
      },
      { type: "x", nullable: true },
      "?type=x&nullable=true",
    ),
    "names from Object.prototype": {
      parameters: [
        buildQueryParameter("constructor"),
        buildQueryParameter("toString"),
        buildQueryParameter("__proto__"),
      ],
      args: '{"__proto__":"a"}',
      expectedUrl: "/invoices?__proto__=a",
    },
    "names that collide with built-in arguments": {
      parameters: [buildQueryParameter("_fields"), buildQueryParameter("_cursor")],
      args: { api_fields: "id" },
      expectedUrl: "/invoices?_fields=id",
    },
    "names that differ only in case": {
      parameters: [buildQueryParameter("id"), buildQueryParameter("ID")],
      args: { id: "a", ID: "b" },
      expectedUrl: "/invoices?id=a&ID=b",
    },
    "non-ASCII and overlong names": {
      parameters: [
        buildQueryParameter("年"),
        buildQueryParameter("月"),
        buildQueryParameter("2fa"),
        buildQueryParameter("x".repeat(70)),
      ],
      args: { 年: "a", 月: "b", "2fa": "c" },
      expectedUrl: "/invoices?年=a&月=b&2fa=c",
    },
    "declared twice": {
      parameters: [buildQueryParameter("q"), buildQueryParameter("q")],
      args: { q: "a" },
      expectedUrl: "/invoices?q=a",
    },
    "also in the path": {
      path: "/invoices/{id}",
      parameters: [buildQueryParameter("id"), buildPathParameter("id")],
      args: { id: "a" },
      expectedUrl: "/invoices/a",
    },
    "page token": {
      parameters: [buildQueryParameter("token"), buildQueryParameter("page_token"), buildQueryParameter("key")],
      args: { token: "a", page_token: "b", key: "c" },
      expectedUrl: "/invoices?token=a&page_token=b&key=c",
    },
    "names of HTTP request parts": {
      parameters: ["method", "url", "body", "headers", "action"].map((name) => buildQueryParameter(name)),
      args: { method: "card", action: "paid" },
      expectedUrl: "/invoices?method=card&action=paid",
    },
    deprecated: buildQueryCase("string", "a", "?q=a", { deprecated: true }),
    "read only": buildQueryCase({ type: "string", readOnly: true }, "a", "?q=a"),
  }),
)("query: %s", (_, regressionCase) => checkRegressionCase(regressionCase));

test.each(
  Object.entries({
    "not escaped": {
      parameters: [buildHeaderParameter("If-Modified-Since")],
      args: { "If-Modified-Since": "Thu, 01 Jan 2026 00:00:00 GMT" },
      expectedHeaders: { "if-modified-since": "Thu, 01 Jan 2026 00:00:00 GMT" },
    },
    object: {
      parameters: [buildHeaderParameter("X-Range", RANGE_SCHEMA, { explode: true })],
      args: { "X-Range": { from: "a", to: "b" } },
      expectedHeaders: { "x-range": "from=a,to=b" },
    },
    "line break": {
      parameters: [buildHeaderParameter("X-Book")],
      args: { "X-Book": "a\r\nX-Evil: 1" },
      ...REJECTED_WITHOUT_REQUEST,
    },
    language: {
      parameters: [buildHeaderParameter("Accept-Language"), buildHeaderParameter("Prefer")],
      args: { "Accept-Language": "pl", Prefer: "a=b" },
      expectedHeaders: { "accept-language": "pl", prefer: "a=b" },
    },
    "required version": {
      parameters: [buildHeaderParameter("Api-Version", { type: "string", default: "2" }, { required: true })],
      expectedHeaders: { "api-version": "2" },
    },
    "content type": { parameters: [buildHeaderParameter("content-type", "string", { required: true })] },
    "user agent": {
      parameters: [buildHeaderParameter("User-Agent", "string", { required: true })],
      args: { "User-Agent": "books" },
      expectedHeaders: { "user-agent": "books" },
    },
    cookies: {
      parameters: [
        buildQueryParameter("book", "string", { in: "cookie" }),
        buildQueryParameter("year", "integer", { in: "cookie" }),
      ],
      args: { book: "a", year: 0 },
      expectedHeaders: { cookie: "book=a; year=0" },
    },
    "vendor type": {
      spec: buildSpec({ "/invoices": { mediaType: "application/vnd.api+json" } }),
      expectedHeaders: { accept: "application/vnd.api+json" },
    },
  }),
)("header: %s", (_, regressionCase) => checkRegressionCase(regressionCase));

const buildYamlSpec = (text) => `openapi: 3.0.3\ninfo: {title: T, version: 1.0}\n${text}\n`;
const buildYamlSpecWithQuery = (schema) =>
  buildYamlSpec(`paths: {/invoices: {get: {parameters: [{name: q, in: query, schema: ${schema}}]}}}`);
const buildSwaggerSpec = (get, overrides) => ({ swagger: "2.0", paths: { "/invoices": { get } }, ...overrides });

test.each(
  Object.entries({
    "server variables": {
      specOverrides: {
        servers: [{ url: "https://{host}/{v}/", variables: { host: { default: "a.example" }, v: { default: "v2" } } }],
      },
      expectedUrl: "/v2/invoices",
    },
    "server variable with no default": {
      specOverrides: { servers: [{ url: "{scheme}://{host}:{port}/v2" }] },
      expectedUrl: "/v2/invoices",
    },
    "server is a slash": { specOverrides: { servers: [{ url: "/" }] }, expectedUrl: "/invoices" },
    "operation's server": {
      spec: buildSpec({ "/invoices": { servers: [{ url: "/v3" }] } }, { servers: [{ url: "/v2" }] }),
      expectedUrl: "/v3/invoices",
    },
    "operation's server alone": {
      spec: buildSpec({ "/invoices": { servers: [{ url: "https://a.example/v3" }] } }),
      expectedUrl: "/v3/invoices",
    },
    basePath: { spec: buildSwaggerSpec({}, { host: "a.example", basePath: "/v1/" }), expectedUrl: "/v1/invoices" },
    "Swagger's tabs": {
      spec: buildSwaggerSpec({
        parameters: [{ name: "q", in: "query", ...STRING_ARRAY_SCHEMA, collectionFormat: "tsv" }],
      }),
      args: { q: ["a", "b"] },
      expectedUrl: "/invoices?q=a\tb",
    },
    "Swagger's references": {
      spec: buildSwaggerSpec(
        { parameters: [{ $ref: "#/parameters/Q" }] },
        { parameters: { Q: { name: "q", in: "query", type: "integer" } } },
      ),
      args: { q: 1 },
      expectedUrl: "/invoices?q=1",
    },
    "optional body": {
      spec: buildSpec({ "/invoices": { requestBody: { content: { "application/json": { schema: RANGE_SCHEMA } } } } }),
      expectedUrl: "/invoices",
    },
    "YAML dates": {
      spec: buildYamlSpecWithQuery("{type: string, enum: [2026-01-01], default: 2026-01-01}"),
      args: { q: "2026-01-01" },
      expectedUrl: "/invoices?q=2026-01-01",
    },
    "YAML 1.1 boolean words": {
      spec: buildYamlSpecWithQuery("{type: string, enum: [NO, on, =]}"),
      args: { q: "NO" },
      expectedUrl: "/invoices?q=NO",
    },
    "YAML zeros": {
      spec: buildYamlSpecWithQuery("{type: string, enum: [01, 1.10]}"),
      args: { q: "01" },
      expectedUrl: "/invoices?q=01",
    },
    "YAML version": {
      spec: buildYamlSpecWithQuery("{type: string, enum: [1.0, 1.10]}"),
      args: { q: "1.10" },
      expectedUrl: "/invoices?q=1.10",
    },
    "YAML 64-bit maximum": {
      spec: buildYamlSpecWithQuery("{type: integer, maximum: 9223372036854775807}"),
      args: '{"q":9223372036854775807}',
      expectedUrl: "/invoices?q=9223372036854775807",
    },
    "YAML merge": {
      spec: buildYamlSpec(
        "x-q: &q {in: query, schema: {type: string}}\npaths: {/invoices: {get: {parameters: [{<<: *q, name: q}], responses: {200: {description: OK}}}}}",
      ),
      args: { q: "a" },
      expectedUrl: "/invoices?q=a",
    },
    "YAML repeated key": {
      spec: buildYamlSpecWithQuery("{type: string, type: string}"),
      args: { q: "a" },
      expectedUrl: "/invoices?q=a",
    },
    "byte order mark": { spec: `\uFEFF${JSON.stringify(buildSpec({ "/invoices": {} }))}`, expectedUrl: "/invoices" },
    "escaped pointer": {
      ...buildQueryCase({ $ref: "#/components/schemas/a~1b%20c" }, 1, "?q=1"),
      specOverrides: { components: { schemas: { "a/b c": { type: "integer" } } } },
    },
    "path item reference": {
      spec: {
        openapi: "3.1.0",
        paths: { "x-note": "a", "/invoices": { $ref: "#/components/pathItems/I" } },
        components: { pathItems: { I: { get: {} } } },
      },
      expectedUrl: "/invoices",
    },
    "unresolved response schema reference": {
      spec: buildSpec({ "/invoices": { schema: { $ref: "#/nowhere" } } }),
      expectedUrl: "/invoices",
    },
    nulls: {
      spec: buildSpec({
        "/invoices": { parameters: null, summary: null, tags: null, responses: null, operationId: 7 },
      }),
      expectedUrl: "/invoices",
    },
    "bounds as text": buildQueryCase({ type: "integer", minimum: "1", default: "x", examples: { a: 1 } }, 1, "?q=1"),
    deprecated: { spec: buildSpec({ "/invoices": { deprecated: true } }), expectedUrl: "/invoices" },
    "non-ASCII path": { path: "/請求書", expectedUrl: "/%E8%AB%8B%E6%B1%82%E6%9B%B8" },
    "key declared as a parameter": {
      parameters: [buildHeaderParameter("X-Api-Key", "string", { required: true })],
      specOverrides: {
        security: [{ k: [] }],
        components: { securitySchemes: { k: { type: "apiKey", in: "header", name: "X-Api-Key" } } },
      },
      expectedHeaders: { "x-api-key": "test-token" },
    },
  }),
)("spec: %s", (_, regressionCase) => checkRegressionCase(regressionCase));
