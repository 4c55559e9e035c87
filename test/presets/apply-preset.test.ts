import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { resolvePackagePath } from "../../src/package.ts";
import { listBuiltInPresets, recognizePreset } from "../../src/presets/built-in-presets.ts";
import { readPreset } from "../../src/presets/preset-file.ts";
import { loadCatalog } from "../../src/service/api-instance.ts";
import { openService } from "../../src/service/service.ts";
import { resolveSettings } from "../../src/settings/settings.ts";
import { findResultColumnNames } from "../../src/sql/parser/select-list.ts";
import { SqlTableCatalog } from "../../src/sql/tables/table-catalog.ts";
import { resolveViewCatalog } from "../../src/sql/view-catalog.ts";
import { loadSqlViews, loadViewDefinitions } from "../../src/sql/views.ts";
import { buildQueryParameter, buildSpec } from "../support/api.ts";
import { createTempDirectory } from "../support/files.ts";
import { buildArraySchema, buildObjectSchema, NUMBER_SCHEMA, STRING_SCHEMA } from "../support/sql.ts";

const INVOICES_OPERATION = {
  parameters: [
    buildQueryParameter("page", "integer"),
    buildQueryParameter("pageSize", "integer"),
    buildQueryParameter("unitdp", "integer"),
    buildQueryParameter("includeArchived", "boolean"),
    { name: "tenant", in: "header", schema: STRING_SCHEMA },
  ],
  schema: buildArraySchema(buildObjectSchema({ Total: NUMBER_SCHEMA, CurrencyCode: STRING_SCHEMA })),
};
const SPEC = buildSpec(
  { "/Invoices": INVOICES_OPERATION },
  { info: { title: "Xero Accounting API", version: "21.0.0" } },
);

function resolveTestSettings(settingsFile, files = {}) {
  const baseDirectory = createTempDirectory({ "openapi.json": SPEC, ...files });
  return resolveSettings({ spec: "openapi.json", ...settingsFile }, { baseDirectory, stateDir: baseDirectory });
}

async function loadApi(settingsFile = {}, files = {}) {
  const catalog = await loadCatalog(resolveTestSettings(settingsFile, files));
  const { settings, endpoints } = catalog;
  const tableCatalog = new SqlTableCatalog({ settings, catalog });
  const { columnOverrides } = tableCatalog.sources[0];
  return {
    settings,
    endpoint: endpoints[0],
    columnOverrides,
    ...resolveViewCatalog(loadViewDefinitions(settings), tableCatalog),
  };
}

test.each([
  ["Stripe API", "", "stripe"],
  ["Payments", "https://api.stripe.com/", "stripe"],
  ["Payments", "https://api.stripe.com.example.org/", undefined],
  ["Accounting API", "https://api.xero.com/api.xro/2.0", "xero"],
  ["Xero Payroll AU API", "https://api.xero.com/payroll.xro/1.0", undefined],
  ["SAPB1", "", "business-one"],
  ["Microsoft.NAV", "", "business-central"],
  ["Ledger", "https://example.com", undefined],
])("recognizes the title %s with the server %s as %s", (title, serverUrl, expectedName) => {
  expect(recognizePreset({ title, serverUrl, operations: [{ path: "/Invoices" }] })).toBe(expectedName);
});

test("every built-in preset is valid, and has an example and a manual page", async () => {
  for (const name of listBuiltInPresets()) {
    expect((await readPreset(name)).name).toBe(name);
    expect(readdirSync(resolvePackagePath("examples"))).toContain(`${name}.yaml`);
    expect(readdirSync(resolvePackagePath("docs"))).toContain(`${name}.md`);
  }
});

test("a preset's views have the columns of the built-in views", () => {
  const builtInViews = loadSqlViews(resolveSettings({}));
  const { presetViews } = loadViewDefinitions({ views: [], appliedPreset: { viewPaths: [] } });
  const publicViews = presetViews.filter(({ isInternal }) => !isInternal);
  expect(publicViews).toHaveLength(6);
  for (const { name, selectStatement } of publicViews) {
    const builtInView = builtInViews.get(name.replace("payables", "receivables"));
    expect(findResultColumnNames(selectStatement), name).toEqual(findResultColumnNames(builtInView.selectStatement));
  }
});

test("ignores the keys that the spec lacks, and omits a view that needs them", async () => {
  const { settings, endpoint, columnOverrides, omittedViews } = await loadApi();
  expect(settings.upstream).toMatchObject({ concurrency: 4, listConcurrency: 4, requestsPerMinute: 55 });
  expect(endpoint.defaults).toEqual({ includeArchived: true, unitdp: 4 });
  expect(endpoint.pagination.sizeParameter.maxSize).toBe(1000);
  expect(Object.keys(columnOverrides)).toEqual(["Total"]);
  expect(omittedViews.get("revenue")).toContain("the table creditNotes");
});

test.each([
  ["invoices", {}],
  ["invoices.list", {}],
  ["sales", { invoices: { name: "sales" } }],
])("the operator's namespaces.%s overrides single keys", async (key, renames) => {
  const entry = {
    defaults: { unitdp: 2 },
    paging: { maxSize: 200 },
    sync: false,
    columns: { total: { currency: false } },
  };
  const { settings, endpoint, columnOverrides } = await loadApi({
    upstream: { concurrency: 9 },
    namespaces: { ...renames, [key]: entry },
  });
  expect(settings.upstream).toMatchObject({ concurrency: 9, listConcurrency: 9, requestsPerMinute: 55 });
  expect(endpoint.defaults).toEqual({ includeArchived: true, unitdp: 2 });
  expect(endpoint.pagination).toMatchObject({ shouldSendFirstPageNumber: true, sizeParameter: { maxSize: 200 } });
  expect(columnOverrides).toEqual({ total: { currency: false, unit: "major" } });
  expect(settings.namespaces["invoices.list"].sync).toBe(false);
});

test("each profile has its own preset", async () => {
  const { profiles } = resolveTestSettings({
    profiles: { north: {}, south: { preset: "none" }, west: { preset: "stripe" } },
  });
  const catalogs = await Promise.all(profiles.map(({ settings }) => loadCatalog(settings)));
  expect(catalogs.map(({ settings }) => settings.appliedPreset?.name)).toEqual(["xero", undefined, "stripe"]);
});

test("a reload applies a profile's new preset, and keeps the other profiles", async () => {
  const baseDirectory = createTempDirectory({ "openapi.json": SPEC });
  const buildSettings = (preset) =>
    resolveSettings(
      { spec: "openapi.json", upstream: { url: "http://127.0.0.1:1" }, profiles: { north: {}, south: { preset } } },
      { baseDirectory, stateDir: baseDirectory },
    );
  const service = await openService(buildSettings("none"));
  const reloadedService = await openService(buildSettings("auto"), service);
  onTestFinished(() => Promise.all([service.close(), reloadedService.close()]));
  expect(reloadedService.profiles.all.map(({ api }) => api.settings.appliedPreset?.name)).toEqual(["xero", "xero"]);
  expect(reloadedService.profiles.all[0]).toBe(service.profiles.all[0]);
});

test("an operator's preset selects the definition that fits the spec, and cannot set a header argument", async () => {
  const { endpoint, views, omittedViews } = await loadApi(
    { preset: "./own.json", views: ["mine.sql"] },
    {
      "own.json": {
        views: ["own.sql"],
        omittedViews: { spend: "No bills.", cash_flow: "No bank." },
        namespaces: { "*": { defaults: { tenant: "other", unitdp: "many", includeArchived: true } } },
      },
      "own.sql": `CREATE VIEW totals AS SELECT i.Gross FROM invoices i; CREATE VIEW totals AS SELECT i.Total FROM invoices i;
        CREATE VIEW taxes AS SELECT i.Tax FROM invoices AS i;`,
      "mine.sql": "CREATE VIEW spend AS SELECT 1",
    },
  );
  expect(endpoint.defaults).toEqual({ includeArchived: true });
  expect(views.get("totals").selectStatement).toContain("i.Total");
  expect([views.has("spend"), omittedViews.has("spend"), omittedViews.get("cash_flow")]).toEqual([
    true,
    false,
    "No bank.",
  ]);
  expect(omittedViews.get("taxes")).toContain("invoices.Tax");
});

test.each([
  [{ upstream: { url: "https://example.com" } }, "upstream.url"],
  [{ upstream: { tokenHeader: "x-key" } }, "upstream.tokenHeader"],
  [{ upstream: { headers: { tenant: "other" } } }, "upstream.headers"],
  [{ upstream: { downloadHosts: ["example.com"] } }, "upstream.downloadHosts"],
  [{ tools: { allow: ["/Invoices"] } }, "tools"],
  [{ sql: { files: "/" } }, "sql.files"],
  [{ namespaces: { "invoices.list": { name: "open" } } }, "namespaces.invoices.list.name"],
  [{ versionHeader: "Authorization" }, "versionHeader"],
  [{ omittedViews: ["spend"] }, "omittedViews"],
])("rejects the preset %j", async (preset, key) => {
  await expect(loadApi({ preset: "own.json" }, { "own.json": preset })).rejects.toMatchObject({
    code: "invalidPreset",
    message: expect.stringContaining(key),
  });
});

test("suggests a built-in preset for an unknown name", async () => {
  await expect(loadApi({ preset: "xerro" })).rejects.toMatchObject({
    code: "invalidPreset",
    message: expect.stringContaining('"xero"'),
  });
});
