import { createRequire } from "node:module";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { buildSubsetSpec } from "../../src/openapi/subset-spec.ts";
import { getWithheldReasonsByPath, loadTestCatalog } from "../support/catalog.ts";
import { findSharedPath } from "../support/prerequisites.ts";

const specsDirectory = findSharedPath("specs");
const GITHUB_SPEC_PATH = createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json");

/** For each spec file: the number of withheld GETs, a sample of their paths, and a sample of the tool names. */
const EXPECTATIONS_BY_FILE = {
  "apiplatform3-os2display.json": [4, ["/v2/authentication/oidc/token"], "feedSources.list screens.regionPlaylists"],
  "apiplatform4-prefixed-eventdb.yaml": [0, [], "dailyOccurrences.list tags.get"],
  "hledger-web.yaml": [0, [], "transactions.list version.get"],
  "invoiceninja.yaml": [
    74,
    ["/api/v1/invoices/{id}/{action}", "/api/v1/webcron", "/api/v1/tokens", "/api/v1/claim_license"],
    "invoices.list invoices.get invoices.download payments.list",
  ],
  "killbill.yaml": [
    0,
    [],
    "accounts.list accounts.getByExternalKey accounts.emails invoices.search invoices.getByNumber",
  ],
  "lago-multifile/openapi.yaml": [1, ["/customers/{external_customer_id}/portal_url"], "addOns.get plans.getCharge"],
  "openbanking-uk-account-info.json": [0, [], "accounts.transactions standingOrders.list"],
  "sap-b1-sales.json": [0, [], "invoices.list invoices.get posDailySummary.list"],
  "sap-s4-sales-order-odata2.json": [0, [], "salesOrder.list salesOrderItem.get salesOrderItem.scheduleLine"],
  "sevdesk.yaml": [
    8,
    [
      "/CreditNote/{creditNoteId}/sendByWithRender",
      "/Invoice/{invoiceId}/getPdf",
      "/Export/createDatevXmlZipExportJob",
    ],
    "invoice.list invoice.positions contact.nextCustomerNumber",
  ],
  "square.json": [2, ["/v2/devices/codes"], "refunds.list orders.get customerGroups.list catalog.list"],
  "stripe.yaml": [
    3,
    ["/v1/apps/secrets/find"],
    "refunds.list transfers.list balance.get issuingCards.list charges.search",
  ],
  "up-bank.json": [0, [], "accounts.transactions categories.get"],
  "xero-accounting.yaml": [0, [], "invoices.list contacts.getByNumber reports.profitAndLoss invoices.pdf"],
};

const ajv = new Ajv2020({ strict: false });

/** Returns each part of the input schema of `toolName` that a strict MCP client would reject. */
function findSchemaViolations(schema, toolName) {
  const { type, items, anyOf = [], properties = {}, additionalProperties, required = [] } = schema;
  const subschemas = [items, ...anyOf, ...Object.values(properties), additionalProperties];
  const isArrayWithoutItems = [type].flat().includes("array") && !items;
  return [
    ...("$ref" in schema || "nullable" in schema || isArrayWithoutItems ? [toolName] : []),
    ...Object.keys(properties).filter((name) => !/^[A-Za-z_][A-Za-z0-9_]{0,63}$/.test(name)),
    ...required.filter((name) => !Object.hasOwn(properties, name)),
    ...subschemas
      .filter((subschema) => typeof subschema === "object")
      .flatMap((subschema) => findSchemaViolations(subschema, toolName)),
  ];
}

/** Checks the tool names, input schemas and subset spec of a catalog. `expectedNames` is space-separated. */
function expectValidCatalog({ endpoints, spec }, expectedNames) {
  const names = endpoints.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(expectedNames.split(" ")));
  expect(names.filter((name) => !/^(?=.{3,48}$)[a-z][a-zA-Z\d]*\.[a-z][a-zA-Z\d]*$/.test(name))).toEqual([]);
  expect(new Set(names).size).toBe(names.length);
  expect(endpoints.filter(({ description, inputSchema }) => !description || !ajv.validateSchema(inputSchema))).toEqual(
    [],
  );
  expect(endpoints.flatMap(({ name, inputSchema }) => findSchemaViolations(inputSchema, name))).toEqual([]);

  const operations = endpoints.map(({ operation }) => operation);
  const subsetSpec = buildSubsetSpec(spec, operations);
  const { schemas } = subsetSpec.components;
  expect(Object.keys(schemas).filter((name) => !ajv.validateSchema(schemas[name]))).toEqual([]);
  const referencedNames = Array.from(
    JSON.stringify(subsetSpec).matchAll(/"\$ref":"#\/components\/schemas\/([^"]+)"/g),
    ([, name]) => name,
  );
  expect(new Set(referencedNames)).toEqual(new Set(Object.keys(schemas)));
}

test.skipIf(!specsDirectory).each(Object.entries(EXPECTATIONS_BY_FILE))(
  "builds a valid catalog from %s",
  async (fileName, [expectedWithheldCount, expectedWithheldPaths, expectedNames]) => {
    const catalog = await loadTestCatalog(join(specsDirectory, fileName));
    expectValidCatalog(catalog, expectedNames);
    const withheldPaths = Object.keys(getWithheldReasonsByPath(catalog));
    expect(withheldPaths).toEqual(expect.arrayContaining(expectedWithheldPaths));
    expect(withheldPaths).toHaveLength(expectedWithheldCount);
  },
);

test("builds a valid catalog from the GitHub spec", async () => {
  const catalog = await loadTestCatalog(GITHUB_SPEC_PATH);
  expectValidCatalog(
    catalog,
    "repos.get repos.issues repos.getIssue repos.issueComments repos.actionsRuns search.code",
  );
  const withheldPaths = Object.keys(getWithheldReasonsByPath(catalog));
  expect(withheldPaths.filter((path) => !/secrets|tokens/.test(path))).toEqual([
    "/repos/{owner}/{repo}/dependency-graph/sbom/generate-report",
  ]);
});
