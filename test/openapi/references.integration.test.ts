import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { buildQueryParameter, buildSpec, startApi } from "../support/api.ts";
import { getWithheldReasonsByPath, loadCatalogFromFiles, loadTestCatalog } from "../support/catalog.ts";
import { createTempDirectory } from "../support/files.ts";

const STATUS_SCHEMA = { type: "string", enum: ["open", "paid"] };
const buildSpecWithRef = ($ref, rootFields) =>
  buildSpec({ "/invoices": { parameters: [buildQueryParameter("status", { $ref })] }, "/other": {} }, rootFields);
const getStatusSchema = ({ endpoints }) => endpoints[0].inputSchema.properties.status;

test.each([
  ["an escaped pointer", "#/components/schemas/a~1b%20c", { "a/b c": STATUS_SCHEMA }, {}],
  ["an anchor", "#status", { Invoice: { properties: { status: { $anchor: "status", ...STATUS_SCHEMA } } } }, {}],
  [
    "an $id",
    "https://schemas.example.com/status",
    { Status: { $id: "https://schemas.example.com/status", ...STATUS_SCHEMA } },
    {},
  ],
  ["a schema's own $defs", "#/$defs/Status", { Invoice: { $defs: { Status: STATUS_SCHEMA } } }, {}],
  [
    "a pointer that passes through a reference",
    "#/components/schemas/A/items",
    { A: { $ref: "#/components/schemas/B" }, B: { items: STATUS_SCHEMA } },
    {},
  ],
  [
    "a chain of files",
    "parts/my a.yaml#/A",
    {},
    { "parts/my a.yaml": "A: {$ref: ../b.json}", "b.json": STATUS_SCHEMA },
  ],
])("follows %s", async (_, $ref, schemas, files) => {
  expect(
    getStatusSchema(
      await loadCatalogFromFiles({ "api.json": buildSpecWithRef($ref, { components: { schemas } }), ...files }),
    ),
  ).toEqual(STATUS_SCHEMA);
});

test("follows a reference from a spec URL to another file on the same origin", async () => {
  const { url } = await startApi(({ path }) =>
    path === "/docs/api.json" ? buildSpecWithRef("../status.json") : STATUS_SCHEMA,
  );
  expect(getStatusSchema(await loadTestCatalog(`${url}/docs/api.json`))).toEqual(STATUS_SCHEMA);
});

describe("$ref reading files and internal URLs (CVE-2026-39885)", () => {
  async function expectWithheld(location, expectedReason) {
    const catalog = await loadTestCatalog(location);
    expect(getWithheldReasonsByPath(catalog)["/invoices"]).toMatch(expectedReason);
    expect(catalog.endpoints.map(({ name }) => name)).toEqual(["other.list"]);
  }

  test.each([
    ["a parent directory", () => "../private.json"],
    ["an encoded parent directory", () => "%2e%2e/private.json"],
    ["a sibling directory with the same name prefix", () => "../api-private/private.json"],
    ["an absolute path", (path) => path],
    ["a file URL", (path) => pathToFileURL(path).href],
    ["a symbolic link to a file", () => "file-link.json"],
    ["a symbolic link to a directory", () => "directory-link/private.json"],
  ])("a spec file cannot reference %s", async (_, buildRef) => {
    const outsideDirectory = createTempDirectory({ "private.json": STATUS_SCHEMA });
    const spec = buildSpecWithRef(buildRef(join(outsideDirectory, "private.json")));
    const directory = createTempDirectory({
      "api/api.json": spec,
      "private.json": STATUS_SCHEMA,
      "api-private/private.json": STATUS_SCHEMA,
    });
    symlinkSync(join(outsideDirectory, "private.json"), join(directory, "api/file-link.json"));
    symlinkSync(outsideDirectory, join(directory, "api/directory-link"));
    await expectWithheld(join(directory, "api/api.json"), "outside the spec's directory");
  });

  test("a spec file cannot reference a URL", async () => {
    const internalApi = await startApi(() => STATUS_SCHEMA);
    await expectWithheld(buildSpecWithRef(`${internalApi.url}/status.json`), "outside the spec's directory");
    expect(internalApi.requests).toEqual([]);
  });

  test("a spec URL cannot reference a file or another origin, even through a redirect", async () => {
    const internalApi = await startApi(() => STATUS_SCHEMA);
    const fileUrl = pathToFileURL(join(createTempDirectory({ "private.json": STATUS_SCHEMA }), "private.json")).href;
    const { url } = await startApi(({ path, query }, response) =>
      path === "/moved"
        ? response.writeHead(302, { location: internalApi.url }).end()
        : buildSpecWithRef(query.get("ref")),
    );
    await expectWithheld(`${url}/?ref=${fileUrl}`, "outside the spec's origin");
    await expectWithheld(`${url}/?ref=${internalApi.url}/status.json`, "outside the spec's origin");
    await expectWithheld(`${url}/?ref=/moved`, /"\/moved".*redirect.*origin/);
    expect(internalApi.requests).toEqual([]);
  });
});

test("rejects a spec URL whose response exceeds 64 MiB", async () => {
  const { url } = await startApi((_, response) => response.end(Buffer.alloc(64 * 2 ** 20 + 1, " ")));
  await expect(loadTestCatalog(`${url}/api.json`)).rejects.toMatchObject({
    code: "specTooLarge",
    message: expect.stringContaining("64 MiB"),
  });
});
