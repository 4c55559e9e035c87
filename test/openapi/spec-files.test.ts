import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseDataFile, parseSpecFile } from "../../src/core/formats/yaml.ts";
import { buildQueryParameter, buildSpec } from "../support/api.ts";
import { getWithheldReasonsByPath, loadCatalogFromFiles, loadTestCatalog } from "../support/catalog.ts";
import { createTempDirectory } from "../support/files.ts";

const matchError = (code, messagePattern) => ({ code, message: expect.stringMatching(messagePattern) });

const YAML = "openapi: 3.0\ninfo: {title: Księgi, version: 1.10}\npaths:\n  /invoices:\n    get: {}\n";
const JSON_TEXT = JSON.stringify(
  { openapi: "3.2.0", info: { title: "Księgi", version: "1.10" }, paths: { "/invoices": { get: {} } } },
  null,
  "\t",
);

test.each([
  ["YAML", YAML],
  ["YAML with CRLF and a byte order mark", `\ufeff${YAML.replaceAll("\n", "\r\n")}`],
  ["YAML between document markers", `%YAML 1.2\n---\n${YAML}...\n---\n`],
  ["JSON with tabs and a byte order mark", `\ufeff${JSON_TEXT}`],
  ["JSON in UTF-16", Buffer.from(`\ufeff${JSON_TEXT}`, "utf16le")],
  ["JSON with a trailing comma", JSON_TEXT.replace(/\n}$/, ",\n}")],
])("reads %s", async (_, content) => {
  const { spec, endpoints } = await loadCatalogFromFiles({ "api.txt": content });
  expect([spec.title, spec.version, endpoints[0].name]).toEqual(["Księgi", "1.10", "invoices.list"]);
});

test.each([
  ["an empty file", "", "invalidSpec", /"openapi: 3\.x"/],
  ["an HTML page", "<!doctype html><title>Docs</title>", "invalidSpec", /HTML/],
  ["invalid YAML", "openapi: 3.0.0\npaths:\n  a: [\n", "invalidYaml", /api\.yaml.*line 4/],
  ["two YAML documents", `${YAML}---\n${YAML}`, "invalidYaml", /\b2 YAML documents/],
  ["a spec without paths", "openapi: 3.1.0\nwebhooks: {}", "invalidSpec", /"paths"/],
])("rejects %s", async (_, content, code, messagePattern) => {
  await expect(loadCatalogFromFiles({ "api.yaml": content })).rejects.toMatchObject(matchError(code, messagePattern));
});

test("parses a YAML scalar as a string if a number would lose digits, and applies merge keys", async () => {
  const text =
    "a: &a {account: 0100, id: 9007199254740993, port: 80, rate: 0.5, day: 2026-01-31, country: NO}\nb: {<<: *a, port: 81}";
  expect((await parseDataFile(Buffer.from(text), "data.yaml")).b).toEqual({
    account: "0100",
    id: "9007199254740993",
    port: 81,
    rate: 0.5,
    day: "2026-01-31",
    country: "NO",
  });
});

test.each(["a: 1\na: 2", '{"a": 1,\n"a": 2}'])(
  "rejects a duplicate key in a settings file, but not in a spec: %j",
  async (text) => {
    await expect(parseDataFile(Buffer.from(text), "data.yaml")).rejects.toMatchObject(
      matchError("invalidYaml", /duplicate.*line 2/),
    );
    expect(await parseSpecFile(Buffer.from(text), "data.yaml")).toEqual({ a: 2 });
  },
);

test("rejects YAML aliases that expand exponentially", async () => {
  const lines = Array.from(
    { length: 30 },
    (_, level) => `x-${level + 1}: &a${level + 1} [*a${level}, *a${level}, *a${level}]`,
  );
  const content = `x-0: &a0 [1]\n${lines.join("\n")}\n${YAML}`;
  await expect(loadCatalogFromFiles({ "api.yaml": content })).rejects.toMatchObject(
    matchError("invalidYaml", /aliases/),
  );
});

test("rejects a spec file that exceeds 64 MiB", async () => {
  const path = join(createTempDirectory({ "api.json": "" }), "api.json");
  truncateSync(path, 64 * 2 ** 20 + 1);
  await expect(loadTestCatalog(path)).rejects.toMatchObject(matchError("specTooLarge", /64 MiB/));
});

test("Swagger 2.0 and OpenAPI 3.2 produce the same input schema", async () => {
  const schema = { type: "array", items: { type: "integer" } };
  const swaggerSpec = {
    swagger: "2.0",
    paths: { "/a": { get: { parameters: [{ name: "ids", in: "query", ...schema }] } } },
  };
  const content = { "application/x-www-form-urlencoded": { schema: { properties: { ids: schema } } } };
  const openApi32Spec = buildSpec(
    { "/a": { parameters: [{ name: "q", in: "querystring", content }] } },
    { openapi: "3.2.0" },
  );
  for (const spec of [swaggerSpec, openApi32Spec])
    expect((await loadTestCatalog(spec)).endpoints[0].inputSchema.properties.ids).toEqual(schema);
});

test("withholds each invalid operation with a reason, and exposes the valid one", async () => {
  const spec = buildSpec({
    "/valid": {
      schema: { $ref: "#/nowhere" },
      tags: [{ toString: 1 }],
      parameters: [buildQueryParameter("a", { type: { toString: 1 } })],
    },
    "/dangling": { parameters: [{ $ref: "#/components/parameters/Gone" }] },
    "/cycle": { parameters: [{ $ref: "#/x-cycle" }] },
    "/through-cycle": { parameters: [{ $ref: "#/x-cycle/a/b" }] },
    "/nameless": { parameters: [{ in: "query" }] },
    "/invalid-location": { parameters: [{ name: "a", in: { toString: 1 } }] },
    "/header": { parameters: [{ name: "two words", in: "header", required: true }] },
    "/body": { requestBody: { $ref: "#/x-body" } },
    "/a/../b": {},
    "/express/:id": {},
  });
  Object.assign(spec, { "x-cycle": { $ref: "#/x-cycle" }, "x-body": { required: true } });
  Object.assign(spec.paths, { "/null": null, "/text": { get: "text" } });
  const catalog = await loadTestCatalog(spec);
  expect(catalog.endpoints.map(({ name }) => name)).toEqual(["valid.list"]);
  expect(getWithheldReasonsByPath(catalog)).toEqual({
    "/dangling": expect.stringMatching(/"#\/components\/parameters\/Gone".*does not exist/),
    "/cycle": expect.stringMatching(/"#\/x-cycle".*circular/),
    "/through-cycle": expect.stringMatching(/"#\/x-cycle\/a\/b".*circular/),
    "/nameless": expect.stringContaining('"name"'),
    "/invalid-location": expect.stringContaining("cannot be parsed"),
    "/header": expect.stringContaining('header "two words"'),
    "/body": expect.stringContaining("request body"),
    "/a/../b": expect.stringContaining("path template"),
    "/express/:id": expect.stringContaining("path template"),
    "/null": expect.stringContaining("path item"),
    "/text": expect.stringContaining('"get"'),
  });
});
