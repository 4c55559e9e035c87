import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SetupError } from "../../../src/core/errors.ts";
import { loadCatalog } from "../../../src/service/api-instance.ts";
import { resolveSettings } from "../../../src/settings/settings.ts";
import { createTempDirectory } from "../../support/files.ts";
import { buildV4Metadata, V2_METADATA, V3_METADATA, V4_METADATA } from "../../support/odata-documents.ts";

function loadMetadata(content, baseDirectory = createTempDirectory()) {
  writeFileSync(join(baseDirectory, "metadata.xml"), content);
  return loadCatalog(resolveSettings({ spec: "metadata.xml" }, { baseDirectory, stateDir: baseDirectory }));
}

const listEndpointPaths = ({ endpoints }) => endpoints.map(({ kind, operation }) => `${kind} ${operation.path}`);
const listWithheldPaths = ({ withheld }) => withheld.map(({ method, path }) => `${method} ${path}`);
function getRecordProperties({ endpoints, spec }, toolName) {
  return spec.resolveRef(endpoints.find(({ name }) => name === toolName).recordSchema).properties;
}

test.each([
  [2, V2_METADATA],
  [3, V3_METADATA],
  [4, V4_METADATA],
])("detects OData version %i", async (version, xml) => {
  expect(new Set((await loadMetadata(xml)).endpoints.map(({ odata }) => odata.version))).toEqual(new Set([version]));
});

test("translates OData 2 schemas, aliases, associations, labels and sap: attributes", async () => {
  const catalog = await loadMetadata(V2_METADATA);
  expect(listEndpointPaths(catalog)).toEqual([
    "list /Orders",
    "get /Orders('{Number}')",
    "list /Orders('{Number}')/Items",
    "get /Items(Number='{Number}',Batch='{Batch}')",
    "list /Postings",
    "get /Postings(Uuid={Uuid},At={At},Rate={Rate},Serial={Serial})",
    "list /Totals",
    "get /Totals('{ID}')",
  ]);
  expect(listWithheldPaths(catalog)).toEqual(["GET /Items", "GET /Release"]);
  expect(catalog.endpoints[0].description).toContain("Orders (Sales & returns)");
  expect(getRecordProperties(catalog, "orders.list").Net).toMatchObject({
    format: "decimal",
    description: "Net value: In the order's currency",
  });
});

test("translates OData 4 base types, containment, singletons and vocabulary annotations", async () => {
  const catalog = await loadMetadata(V4_METADATA);
  expect(listEndpointPaths(catalog)).toEqual([
    "list /Companies",
    "get /Companies({id})",
    "list /Companies({id})/invoices",
    "get /Companies({id})/invoices({invoices_id})",
    "list /Accounts",
    "get /Accounts({side})",
    "get /Profile",
  ]);
  expect(listWithheldPaths(catalog)).toEqual([
    "GET /Inbox",
    "GET /turnover",
    "POST /closeYear",
    "POST /com.example.Books.Invoice/com.example.Books.post",
  ]);
  const companyProperties = getRecordProperties(catalog, "companies.list");
  expect(Object.keys(companyProperties)).toEqual(["id", "capital", "addresses"]);
  expect(companyProperties).toMatchObject({
    capital: { "x-edm-type": "Edm.Decimal", description: "Paid in" },
    addresses: { type: "array", description: "Offices" },
  });
  expect(Object.keys(catalog.spec.resolveRef(companyProperties.addresses.items).properties)).toEqual([
    "city",
    "former",
  ]);
  const accountsEndpoint = catalog.endpoints.find(({ name }) => name === "accounts.list");
  expect(accountsEndpoint.inputs.map(({ name }) => name)).toEqual(["filter", "select", "top", "skip"]);
});

test.each([
  ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${V2_METADATA.replace("Sales &amp;", "Verkäufe &amp;")}`)],
  ["UTF-16", Buffer.from(`\ufeff${V2_METADATA.replace("Sales &amp;", "Verkäufe &amp;")}`, "utf16le")],
  [
    "Latin-1",
    Buffer.from(V2_METADATA.replace("Sales &amp;", "Verkäufe &amp;").replace("utf-8", "ISO-8859-1"), "latin1"),
  ],
])("reads %s", async (_, bytes) => {
  expect((await loadMetadata(bytes)).endpoints[0].description).toContain("Verkäufe");
});

test.each([
  ["entity declarations", `<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>${V3_METADATA}`, "DOCTYPE"],
  ["a truncated document", V2_METADATA.slice(0, V2_METADATA.indexOf('<EntitySet Name="Items"')), "(line"],
  ["an unclosed tag", buildV4Metadata('<EntityType Name="A">', ""), "Missing end tag for element EntityType (line"],
  ["an unquoted attribute value", buildV4Metadata("\n<EntityType Name=A/>", ""), "Attribute value expected (line"],
  ["two documents", V3_METADATA + V3_METADATA, "Extra content at the end"],
  ["a login page", "<!DOCTYPE html><html><title>Sign in</title></html>", "HTML"],
  ["the service document", "<service><workspace/></service>", "Edmx"],
  ["deep nesting", buildV4Metadata(`${"<a>".repeat(5000)}${"</a>".repeat(5000)}`, ""), "100 levels"],
  ["a service without entity sets", buildV4Metadata("", ""), "EntitySet"],
  ["the JSON form", '{"$Version":"4.0"}', "XML"],
])("rejects %s", async (_, content, expectedText) => {
  await expect(loadMetadata(content)).rejects.toMatchObject({
    code: "invalidSpec",
    message: expect.stringContaining(expectedText),
  });
});

test("keeps invalid identifiers out of paths, and terminates on cyclic base types", async () => {
  const types = `<EntityType Name="A" BaseType="b.B"><Key><PropertyRef Name="x)/y("/></Key><Property Name="x)/y(" Type="Edm.Int32"/></EntityType>
    <EntityType Name="B" BaseType="b.A"><Property Name="__proto__" Type="Edm.String"/></EntityType>`;
  const catalog = await loadMetadata(
    buildV4Metadata(types, '<EntitySet Name="Loops" EntityType="b.A"/><EntitySet Name="../Logout" EntityType="b.A"/>'),
  );
  expect(listEndpointPaths(catalog)).toEqual(["list /Loops"]);
  expect(listWithheldPaths(catalog)).toEqual(["GET /../Logout"]);
  expect(Object.keys(getRecordProperties(catalog, "loops.list"))).toEqual(["__proto__", "x)/y("]);
});

const UNUSUAL_ATTRIBUTE_VALUES = [
  "",
  "__proto__",
  "constructor",
  "$ref",
  "Collection(",
  "b.Company",
  "Self.Order",
  "a/b",
  "{x}",
  "'",
  "é",
  "&#0;",
  "d",
];
/** Matches a sequence of identifiers, each with an optional key predicate that contains only placeholders. */
const ODATA_PATH_PATTERN = /^(\/[\p{L}\d_.]+(\((([\p{L}\d_.]+=)?'?\{[\p{L}\d_.]+\}'?,?)+\))?)+$/u;

/** Changes one attribute value of `xml`, or deletes, duplicates or truncates one attribute or empty element. */
function applyMutation(xml, { targetIndex, sourceIndex, kind, value }) {
  const changesValue = kind === "setValue" || kind === "copyValue";
  const matches = [...xml.matchAll(changesValue ? /(?<==")[^"]*/g : /<[^<>]*\/>| \w+="[^"]*"/g)];
  const { 0: oldText, index } = matches[targetIndex % matches.length];
  const replacementByKind = {
    setValue: value,
    copyValue: matches[sourceIndex % matches.length][0],
    delete: "",
    duplicate: oldText + oldText,
    truncate: oldText.slice(0, -1),
  };
  return xml.slice(0, index) + replacementByKind[kind] + xml.slice(index + oldText.length);
}

test("a mutated document either throws a SetupError or produces only valid path templates", async () => {
  const directory = createTempDirectory();
  const mutationArbitrary = fc.record({
    targetIndex: fc.nat(),
    sourceIndex: fc.nat(),
    kind: fc.constantFrom("setValue", "setValue", "copyValue", "delete", "duplicate", "truncate"),
    value: fc.constantFrom(...UNUSUAL_ATTRIBUTE_VALUES),
  });
  const outcomeCounts = { loaded: 0, rejected: 0 };
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(V2_METADATA, V3_METADATA, V4_METADATA),
      fc.array(mutationArbitrary, { minLength: 1, maxLength: 6 }),
      async (validXml, mutations) => {
        const catalog = await loadMetadata(mutations.reduce(applyMutation, validXml), directory).catch((error) => {
          if (!(error instanceof SetupError)) throw error;
        });
        outcomeCounts[catalog ? "loaded" : "rejected"]++;
        for (const { operation } of catalog?.endpoints ?? []) expect(operation.path).toMatch(ODATA_PATH_PATTERN);
      },
    ),
    { seed: 6, numRuns: 400 },
  );
  expect(Math.min(outcomeCounts.loaded, outcomeCounts.rejected)).toBeGreaterThan(50);
});
