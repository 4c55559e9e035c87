/** Runs the finance views against a mock, and compares them with the expected results in invoices.ts. */
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { parseSpecFile } from "../../../src/core/formats/yaml.ts";
import { getComposedSchemas, getItemSchema, getPropertySchemas } from "../../../src/openapi/schema-fields.ts";
import { startApi } from "../api.ts";
import { findSharedPath } from "../prerequisites.ts";
import { addSqlMethods } from "../sql.ts";
import { startVitrine } from "../vitrine.ts";
import {
  addDays,
  computeAgeing,
  computeCashFlow,
  computeOpenBalances,
  computeTurnover,
  generateInvoices,
} from "./invoices.ts";

export const DATASET = generateInvoices(180);
export const PAST_DAY = "2025-08-31";
/** No payment is later than this day, and it is not in the past in any time zone. */
export const CURRENT_DAY = addDays(new Date().toISOString().slice(0, 10), 2);

/** Returns the vendor's spec `fileName` with only the GETs of `paths`, which is quicker to load. */
export async function readSharedSpec(fileName, paths) {
  const spec = await parseSpecFile(readFileSync(findSharedPath(`specs/${fileName}`)), fileName);
  return { ...spec, paths: Object.fromEntries(paths.map((path) => [path, spec.paths[path]])) };
}

/** Starts Vitrine in front of `mockApi`, with no setting but the spec, the URL and a time zone west of UTC. */
export async function startVendorProxy(mockApi, { spec, basePath = "", upstream, ...settings }) {
  const { url } = await startApi(mockApi.handle);
  const vitrine = await startVitrine({
    spec: typeof spec === "function" ? spec(url) : spec,
    upstream: { url: url + basePath, ...upstream },
    timeZone: "America/Los_Angeles",
    ...settings,
  });
  return addSqlMethods(vitrine);
}

/** Returns a client of `vitrine` whose `runSql` reads its tables again. */
export const withFreshQueries = (vitrine) => ({ runSql: (sql) => vitrine.runSql(sql, { fresh: true }) });

/** Returns the rows of `sql`, with each decimal in hundredths. */
export async function queryHundredths(vitrine, sql, args) {
  const { columns, rows } = (await vitrine.runSql(sql, args)).data;
  const toHundredths = (text) => Number(`${text}e2`) + 0;
  return rows.map((row) =>
    row.map((value, index) => (columns[index].type.startsWith("DECIMAL") ? toHundredths(value) : value)),
  );
}

/** Returns the query and the expected rows of each view, for the day `asOf`. */
function buildViewCases(dataset, asOf) {
  const ageingColumns = "currency, invoices, not_due, days_1_30, days_31_60, days_61_90, over_90, total";
  return {
    open_balances: [
      `SELECT name::INT, currency, days_overdue, amount, paid, open FROM open_balances('${asOf}') ORDER BY 1`,
      computeOpenBalances(dataset, asOf),
    ],
    receivables_ageing: [
      `SELECT ${ageingColumns} FROM receivables_ageing('${asOf}')`,
      computeAgeing(dataset, asOf, true),
    ],
    payables_ageing: [`SELECT ${ageingColumns} FROM payables_ageing('${asOf}')`, computeAgeing(dataset, asOf, false)],
    revenue: ["SELECT month, currency, client, net, gross FROM revenue ORDER BY ALL", computeTurnover(dataset, true)],
    spend: ["SELECT month, currency, supplier, net, gross FROM spend ORDER BY ALL", computeTurnover(dataset, false)],
    cash_flow: ["SELECT month, currency, cash_in, cash_out, net FROM cash_flow", computeCashFlow(dataset)],
  };
}

/** Expects each of `viewNames`, separated by spaces, to give the figures of `dataset` on the day `asOf`. */
export async function expectViewResults(vitrine, viewNames, asOf, dataset = DATASET) {
  const cases = buildViewCases(dataset, asOf);
  for (const viewName of viewNames.split(" ")) {
    const [sql, expectedRows] = cases[viewName];
    expect(expectedRows.length).toBeGreaterThan(0);
    expect.soft(await queryHundredths(vitrine, sql).catch(String), sql).toEqual(expectedRows);
  }
}

/** Expects every row of `mockApi` to have only fields, types and values that the spec of `vitrine` allows. */
export function expectRowsMatchSpec(vitrine, mockApi) {
  const { endpoints, spec } = vitrine.service.profiles.all[0].api.catalog;
  function findViolations(value, schema, path) {
    const schemas = getComposedSchemas(schema, spec.resolveRef);
    if (schemas.length === 0) return [`${path} is not declared`];
    if (value === null) return [];
    if (Array.isArray(value))
      return value.flatMap((item) => findViolations(item, getItemSchema(schema, spec.resolveRef), path));
    if (typeof value !== "object") {
      const types = Number.isInteger(value) ? ["integer", "number"] : [typeof value];
      const isValid = schemas.some((option) => types.includes(option.type) && (option.enum?.includes(value) ?? true));
      return isValid ? [] : [`${path} is ${value}`];
    }
    const properties = getPropertySchemas(schema, spec.resolveRef);
    return [
      ...(schemas[0].required ?? []).flatMap((name) => (name in value ? [] : `${path}.${name} is missing`)),
      ...Object.entries(value).flatMap(([name, item]) => findViolations(item, properties.get(name), `${path}.${name}`)),
    ];
  }
  const lists = endpoints.filter(
    ({ name, operation }) => name.endsWith(".list") && mockApi.lists[operation.path.replace(/^(\/v1)?\//, "")],
  );
  expect(lists.length).toBeGreaterThan(2);
  const violations = lists.flatMap(({ name, operation, recordSchema }) =>
    mockApi.lists[operation.path.split("/").at(-1)].flatMap((row) => findViolations(row, recordSchema, name)),
  );
  expect.soft([...new Set(violations)]).toEqual([]);
}
