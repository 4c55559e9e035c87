import { expect } from "vitest";
import { buildQueryParameter, buildSpec } from "./api.ts";
import { startProxy } from "./vitrine.ts";

export const buildObjectSchema = (properties) => ({ type: "object", properties });
export const buildArraySchema = (items) => ({ type: "array", items });
export const [STRING_SCHEMA, NUMBER_SCHEMA, INTEGER_SCHEMA] = ["string", "number", "integer"].map((type) => ({ type }));
export const DATE_SCHEMA = { type: "string", format: "date" };
export const DATE_TIME_SCHEMA = { type: "string", format: "date-time" };

/** Builds a paginated Hydra list operation. Without `fields`, the spec declares no properties for its rows. */
export function buildHydraListOperation(fields, filters = [], overrides = {}) {
  const itemSchema = fields ? buildObjectSchema(fields) : {};
  return {
    mediaType: "application/ld+json",
    parameters: [
      buildQueryParameter("page", { type: "integer", default: 1 }),
      buildQueryParameter("itemsPerPage", { type: "integer", maximum: 100 }),
      ...filters,
    ],
    schema: buildObjectSchema({ "hydra:member": buildArraySchema(itemSchema), "hydra:totalItems": INTEGER_SCHEMA }),
    ...overrides,
  };
}

/** Returns the requested page of `rows` as JSON text. A row that is a string is inserted as raw JSON. */
export function buildHydraPage(rows, { query }, totalCount = rows.length) {
  const pageSize = Number(query.get("itemsPerPage") ?? 30);
  const startIndex = (Number(query.get("page") ?? 1) - 1) * pageSize;
  const members = rows
    .slice(startIndex, startIndex + pageSize)
    .map((row) => (typeof row === "string" ? row : JSON.stringify(row)));
  return `{"hydra:totalItems":${totalCount},"hydra:member":[${members}]}`;
}

/** Adds `runSql`, which calls `sql.query`, and `queryRows`, which returns only the rows of that call. */
export function addSqlMethods(vitrine) {
  const runSql = (sql, extraArgs, options) => vitrine.call("sql.query", { sql, ...extraArgs }, options);
  return { ...vitrine, runSql, queryRows: async (...args) => (await runSql(...args)).data.rows };
}

export async function startSqlProxy(operations, handleRequest, settings) {
  return addSqlMethods(await startProxy(buildSpec(operations), handleRequest, settings));
}

/** Starts a server in front of Hydra `lists`, which has the form `{name: {fields, filters, rows}}`. */
export function startSqlProxyWithLists(lists, settings) {
  const operations = Object.entries(lists).map(([name, { fields, filters }]) => [
    `/${name}`,
    buildHydraListOperation(fields, filters),
  ]);
  return startSqlProxy(
    Object.fromEntries(operations),
    (request) => buildHydraPage(lists[request.path.slice(1)].rows, request),
    settings,
  );
}

/** Builds rows with the ids 1 to `count`. `buildFields(id)` returns the other fields of a row. */
export const buildNumberedRows = (count, buildFields = () => ({})) =>
  Array.from({ length: count }, (_, index) => ({ id: index + 1, ...buildFields(index + 1) }));

/** Builds rows with ids from 1. `valuesByField` has one array per field, with one value per row. */
export function buildRowsFromColumns(valuesByField) {
  const entries = Object.entries<unknown[]>(valuesByField);
  return entries[0][1].map((_, index) => ({
    id: index + 1,
    ...Object.fromEntries(entries.map(([field, values]) => [field, values[index]])),
  }));
}

/** Runs each of `cases`, which is a query and either its rows, or an error code and substrings of the message. */
export async function expectOutcomes(vitrine, cases) {
  for (const [sql, expected, ...expectedSubstrings] of cases) {
    const result = await vitrine.runSql(sql);
    const { errorCode, text } = result;
    expect.soft(errorCode ?? result.data.rows, `${sql}: ${errorCode && text}`).toEqual(expected);
    for (const substring of expectedSubstrings) expect.soft(text, sql).toContain(substring);
  }
}
