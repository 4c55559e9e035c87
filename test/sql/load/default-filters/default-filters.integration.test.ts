import { join } from "node:path";
import { expect, test } from "vitest";
import { buildQueryParameter, sendJson } from "../../../support/api.ts";
import { findSharedPath } from "../../../support/prerequisites.ts";
import {
  addSqlMethods,
  buildArraySchema,
  buildObjectSchema,
  DATE_SCHEMA,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../../support/sql.ts";
import { startProxy } from "../../../support/vitrine.ts";

type Row = Record<string, unknown>;

interface MockList {
  parameters: unknown[];
  fields?: Record<string, unknown>;
  /** Returns the rows for a request, or the status with which to reject it. */
  getRows(query: URLSearchParams): Row[] | number;
}

const specsDirectory = findSharedPath("specs");
const OPEN_ROW = { id: 1, status: "open" };
const CLOSED_ROW = { id: 2, status: "closed" };
const DATED_ROWS = [
  { id: 1, day: "2026-03-10", amount: 100 },
  { id: 2, day: "2026-12-20", amount: 5 },
];
const FROM_PARAMETER = buildQueryParameter("from", DATE_SCHEMA, { description: "Defaults to 30 days ago." });
const LOCATION_PARAMETER = buildQueryParameter("location", "string", {
  description: "By default, rows are returned for the main location.",
});

function buildStatusParameter(...values: string[]) {
  return buildQueryParameter("status", { type: "string", enum: values, default: values[0] });
}

function filterRows(rows: Row[], query: URLSearchParams, field = "status", defaultValue = "open"): Row[] {
  const value = query.get(field) ?? defaultValue;
  return rows.filter((row) => value === "any" || value === String(row[field]));
}

function filterByDay(query: URLSearchParams): Row[] {
  return DATED_ROWS.filter(({ day }) => day >= (query.get("from") ?? "2026-12-09"));
}

/** Starts a server in front of `lists`, by path. A path parameter must be `{id}`. */
async function startLists(lists: Record<string, MockList>, settings = {}) {
  const operations = Object.entries(lists).map(([path, { parameters, fields }]) => {
    const data = buildArraySchema(fields ? buildObjectSchema(fields) : {});
    return [path, { parameters, schema: buildObjectSchema({ data, total_count: INTEGER_SCHEMA }) }];
  });
  const vitrine = await startSqlProxy(
    Object.fromEntries(operations),
    ({ path, query }, response) => {
      const rows = lists[path.replace(/\d+/, "{id}")].getRows(query);
      if (typeof rows === "number") return sendJson(response, { message: "Unsupported value" }, rows);
      return { data: rows, total_count: rows.length, has_more: false };
    },
    settings,
  );

  async function countRows(fromClause: string, args?: Row) {
    const result = await vitrine.runSql(`SELECT count(*) FROM ${fromClause}`, { arguments: args });
    return result.errorCode ?? result.data.rows[0][0];
  }

  const getTargets = (path: string) =>
    vitrine.api.requests.filter((request) => request.path === path).map(({ url }) => url);
  return { ...vitrine, countRows, getTargets };
}

test("bypasses a default with one value, and shows the defaults in force", async () => {
  const orders = {
    parameters: [buildStatusParameter("open", "closed", "any"), buildQueryParameter("includeDeleted", "boolean")],
    getRows: (query) => filterRows([OPEN_ROW, CLOSED_ROW], query),
  };
  const { runSql, queryRows, countRows, call, getTargets } = await startLists(
    {
      "/orders": orders,
      "/quotes": orders,
      "/orders/{id}/lines": orders,
      "/payments": { parameters: [FROM_PARAMETER, buildQueryParameter("year", "integer")], getRows: filterByDay },
      "/tags": { parameters: [buildQueryParameter("locale", { type: "string", default: "en" })], getRows: () => [] },
    },
    { namespaces: { quotes: { defaults: { status: "closed" } } } },
  );

  const { data } = await runSql("SELECT count(*) FROM orders");
  expect(data.rows).toEqual([[2]]);
  expect(data.sources).toMatchObject([
    { requests: 1, arguments: { status: "any" }, defaults: { includeDeleted: false } },
  ]);
  expect(await countRows("orders WHERE status = 'closed'")).toBe(1);
  // The preflight's page is reused, and the second query is answered from the cache.
  expect(getTargets("/orders")).toEqual(["/orders?status=any"]);
  expect(await countRows("orders", { orders: { status: "open" } })).toBe(1);
  expect(await countRows("orders WHERE status = 'deleted'")).toBe("defaultFilterNotBypassed");
  expect(await queryRows("SELECT id FROM quotes")).toEqual([[2]]);
  expect(await countRows("orders_lines")).toBe(4);
  expect(await queryRows("SELECT sum(amount)::INT FROM payments")).toEqual([[105]]);
  await runSql("FROM payments", { arguments: { payments: { year: 2026 } } });
  expect(getTargets("/payments")).toEqual([
    "/payments?from=1900-01-01",
    "/payments?from=2999-12-31",
    "/payments?year=2026",
  ]);

  expect((await call("orders.list", {})).data).toMatchObject({ items: [OPEN_ROW], defaults: { status: "open" } });
  expect((await call("orders.list", { status: "any", includeDeleted: true })).data).not.toHaveProperty("defaults");
  expect((await call("tags.list", {})).data).not.toHaveProperty("defaults");
  const { tables } = (await call("sql.schema", {})).data;
  const getDefaults = (tableName) => tables.find(({ name }) => name === tableName).defaults;
  expect(getDefaults("orders").status).toMatch(/"open".*"any"/);
  expect(getDefaults("quotes").status).toContain('"closed"');
  expect(getDefaults("tags")).toBeUndefined();
});

test("reads each value in turn, and counts every row once or rejects the query", async () => {
  const parameters = [buildStatusParameter("open", "closed")];
  const archivedParameter = buildQueryParameter("archived", { type: "boolean", default: false });
  const allRows = [OPEN_ROW, CLOSED_ROW];
  const flaggedRows = [false, true].flatMap((archived) =>
    allRows.map((row) => ({ ...row, id: row.id + 2 * Number(archived), archived })),
  );
  const { runSql, countRows } = await startLists({
    "/tickets": {
      parameters: [...parameters, archivedParameter],
      getRows: (query) => filterRows(filterRows(flaggedRows, query), query, "archived", "false"),
    },
    "/invoices": {
      parameters: [buildStatusParameter("open", "overdue", "closed")],
      getRows: (query) => (query.get("status") === "closed" ? [CLOSED_ROW] : [OPEN_ROW]),
    },
    "/supersets": {
      parameters: [archivedParameter],
      getRows: (query) => (query.get("archived") === "true" ? allRows : [OPEN_ROW]),
    },
    "/entries": { parameters, getRows: (query) => filterRows([{ status: "open" }, { status: "closed" }], query) },
    "/repeats": { parameters, getRows: () => [{ status: "open" }] },
    "/moves": { parameters, getRows: (query) => [{ id: 1, status: query.get("status") }] },
    "/groups": {
      parameters,
      getRows: (query) => [query.get("status") === "open" ? { id: 1, status: "sent" } : CLOSED_ROW],
    },
    "/gaps": {
      parameters,
      fields: { id: INTEGER_SCHEMA, status: { type: "string", enum: ["open", "closed", "draft"] } },
      getRows: (query) => filterRows(allRows, query),
    },
    "/sales": {
      parameters: [buildQueryParameter("channel", { type: "string", enum: ["web", "retail"], default: "web" })],
      getRows: (query) =>
        filterRows(
          [
            { id: 1, channel: "web" },
            { id: 2, channel: "retail" },
          ],
          query,
          "channel",
          "web",
        ),
    },
    "/notes": {
      parameters: [buildQueryParameter("theme", { type: "string", default: "plain" })],
      getRows: () => allRows,
    },
    "/users": {
      parameters: [
        buildQueryParameter("status", { type: "string", enum: ["open", "closed", "deleted"], default: "open" }),
      ],
      getRows: (query) => filterRows([...allRows, { id: 3, status: "deleted" }], query),
    },
  });

  const { data } = await runSql("SELECT count(*) FROM tickets");
  expect(data.rows).toEqual([[4]]);
  expect(data.sources).toMatchObject([
    { rows: 4, requests: 4, arguments: { status: ["open", "closed"], archived: [false, true] } },
  ]);
  for (const table of ["invoices", "supersets", "entries", "sales", "notes", "users"])
    expect([table, await countRows(table)]).toEqual([table, 2]);
  for (const table of ["repeats", "moves", "groups", "gaps", "users WHERE status = 'deleted'"])
    expect([table, await countRows(table)]).toEqual([table, "defaultFilterNotBypassed"]);
  expect((await runSql("SELECT count(*) FROM gaps")).text).toMatch(/status.*draft/);
  expect(await countRows("gaps WHERE status IN ('closed', 'open')")).toBe(2);
  expect(await countRows("groups WHERE status = 'closed'")).toBe(1);
  expect(await countRows("users", { users: { status: "deleted" } })).toBe(1);
});

test("takes a value from the WHERE clause or from arguments if the default cannot be bypassed", async () => {
  const locatedRows = ["main", "north", "south"].map((location, index) => ({ id: index + 1, location }));
  const { runSql, countRows, getTargets } = await startLists({
    "/orders": {
      parameters: [buildStatusParameter("open", "closed", "any")],
      getRows: (query) => (query.get("status") === "any" ? 400 : filterRows([OPEN_ROW, CLOSED_ROW], query)),
    },
    "/payments": {
      parameters: [FROM_PARAMETER],
      fields: { id: INTEGER_SCHEMA, day: DATE_SCHEMA },
      getRows: (query) => ((query.get("from") ?? "2026") < "2025" ? 422 : filterByDay(query)),
    },
    "/bills": {
      parameters: [buildQueryParameter("to", DATE_SCHEMA, { description: "Defaults to today." })],
      getRows: (query) => (query.has("to") ? 400 : DATED_ROWS),
    },
    "/payouts": {
      parameters: [LOCATION_PARAMETER],
      fields: { id: INTEGER_SCHEMA, location: STRING_SCHEMA },
      getRows: (query) => filterRows(locatedRows, query, "location", "main"),
    },
    "/payouts/{id}/entries": { parameters: [], getRows: () => [OPEN_ROW] },
    "/journals": { parameters: [FROM_PARAMETER], getRows: () => 403 },
    "/fees": { parameters: [FROM_PARAMETER], getRows: (query) => (query.has("from") ? [] : DATED_ROWS) },
    "/refunds": { parameters: [FROM_PARAMETER], getRows: () => [] },
    "/tasks": {
      parameters: [buildQueryParameter("status", { type: "string", enum: ["open", "closed", "all"] })],
      getRows: (query) => (query.has("status") ? [] : [OPEN_ROW, CLOSED_ROW]),
    },
    "/budgets": {
      parameters: [buildQueryParameter("year", { type: "integer", default: 2026 })],
      getRows: (query) => [{ id: query.get("year"), year: Number(query.get("year")) }],
    },
    "/absences": {
      parameters: [buildQueryParameter("days", { type: "integer", default: 30 })],
      getRows: () => [{ id: 1, days: 5 }],
    },
    "/vendors": {
      parameters: [buildQueryParameter("country", { type: "string", default: "US" })],
      fields: { id: INTEGER_SCHEMA, country: STRING_SCHEMA },
      getRows: () => ["US", "DE"].map((country, id) => ({ id, country })),
    },
    "/stores": {
      parameters: [buildQueryParameter("country", { type: "string", default: "US" })],
      fields: { id: INTEGER_SCHEMA, country: STRING_SCHEMA },
      getRows: () => [{ id: 1, country: "US" }],
    },
  });

  // The first query also shows that the preflight tolerates the rejected value.
  expect(await countRows("orders WHERE status = 'closed'")).toBe(1);
  const rejection = await runSql("SELECT count(*) FROM orders");
  expect(rejection.errorCode).toBe("defaultFilterNotBypassed");
  expect(rejection.text).toMatch(/status="any".*Unsupported value.*\{"orders":\{"status"/);
  expect(await countRows("payments WHERE day >= '2026-03-10'")).toBe(2);
  expect(await countRows("payments")).toBe("defaultFilterNotBypassed");
  expect(await countRows("payments", { payments: { from: "2026-01-01" } })).toBe(2);
  expect(await countRows("bills")).toBe(2);
  expect(await countRows("journals")).toBe("tableFetchFailed");
  expect(await countRows("fees")).toBe("defaultFilterNotBypassed");
  expect(await countRows("refunds")).toBe(0);
  expect(await countRows("tasks")).toBe(2);
  expect(await countRows("budgets WHERE year BETWEEN 2024 AND 2026")).toBe(3);
  expect(await countRows("budgets WHERE year >= 2024")).toBe("defaultFilterNotBypassed");
  expect(await countRows("absences WHERE days = 5")).toBe("defaultFilterNotBypassed");
  expect(await countRows("vendors")).toBe(2);
  expect(await countRows("stores")).toBe("defaultFilterNotBypassed");

  for (const fromClause of [
    "payouts",
    "payouts WHERE location = 'north' OR id = 3",
    "payouts a, payouts b WHERE a.location = 'north'",
    "payouts_entries",
  ])
    expect([fromClause, await countRows(fromClause)]).toEqual([fromClause, "defaultFilterNotBypassed"]);
  expect(getTargets("/payouts")).toEqual([]);
  expect(await countRows("payouts WHERE location = 'north'")).toBe(1);
  expect(await countRows("payouts WHERE location IN ('north', 'south')")).toBe(2);
  expect(await countRows("payouts_entries", { payouts: { location: "south" } })).toBe(1);
});

test("rejects an ignored date bound, a default `none` that filters, and conditions on deleted records", async () => {
  const noneParameter = buildQueryParameter("status", { type: "string", default: "none" });
  const liveRows = [{ id: 1, deleted: false, deleted_at: null }];
  const { countRows, runSql } = await startLists({
    "/fees": { parameters: [FROM_PARAMETER], getRows: () => DATED_ROWS.slice(1) },
    "/balances": { parameters: [FROM_PARAMETER], getRows: (query) => [{ id: 1, from: query.get("from") }] },
    "/reviews": { parameters: [noneParameter], getRows: () => [{ id: 1, status: "none" }] },
    "/tasks": { parameters: [noneParameter], getRows: () => [OPEN_ROW] },
    "/orders": { parameters: [buildQueryParameter("include_deleted", "boolean")], getRows: () => liveRows },
    "/notes": { parameters: [], getRows: () => [{ id: 1, deleted: true }] },
  });
  for (const fromClause of [
    "fees",
    "reviews",
    "orders WHERE deleted",
    "orders WHERE deleted = true OR id = 7",
    "orders WHERE deleted IS TRUE",
    "orders WHERE deleted <> false",
    "orders WHERE deleted_at IS NOT NULL",
    "orders WHERE deleted_at >= '2026-01-01'",
    "(FROM orders) o WHERE coalesce(o.deleted, false)",
    "orders HAVING count(*) FILTER (WHERE deleted) = 0",
  ])
    expect.soft(await countRows(fromClause), fromClause).toBe("defaultFilterNotBypassed");
  for (const fromClause of [
    "balances",
    "tasks",
    "orders WHERE NOT deleted AND deleted = false AND deleted IS NOT TRUE AND deleted_at IS NULL",
    "orders o JOIN notes n USING (id) WHERE n.deleted",
    "orders WHERE id IN (SELECT id FROM notes WHERE deleted)",
  ])
    expect.soft(await countRows(fromClause), fromClause).toBe(1);
  expect((await runSql("FROM fees")).text).toMatch(/from="1900-01-01".*ignores/);
  expect(await countRows("orders WHERE deleted", { orders: { include_deleted: true } })).toBe(0);
});

test("bypasses defaults that are only described, and those of an object parameter", async () => {
  const prices = [true, false].map((active, index) => ({ id: index + 1, active }));
  const parameters = [
    buildQueryParameter("active", "boolean", {
      description: "Only return rows that are active or inactive (e.g., pass `false` to list all inactive rows).",
    }),
  ];
  const statusSchema = { type: "string", enum: ["open", "any"], default: "open" };
  const { countRows } = await startLists({
    "/subscriptions": {
      parameters: [
        buildQueryParameter(
          "status",
          { type: "string", enum: ["active", "all", "canceled", "ended"] },
          { description: "If no value is supplied, all subscriptions that have not been canceled are returned." },
        ),
      ],
      getRows: (query) => (query.get("status") === "all" ? [{ id: 1, status: "canceled" }] : []),
    },
    "/prices": { parameters, getRows: (query) => filterRows(prices, query, "active", "true") },
    "/products": { parameters, getRows: (query) => filterRows([...prices, { id: 3 }], query, "active", "any") },
    "/tasks": {
      parameters: [
        buildQueryParameter("filter", buildObjectSchema({ status: statusSchema, owner: STRING_SCHEMA }), {
          style: "deepObject",
        }),
      ],
      getRows: (query) => (query.get("filter[status]") === "any" && query.has("filter[owner]") ? prices : []),
    },
  });
  expect(await countRows("subscriptions WHERE status = 'canceled'")).toBe(1);
  expect(await countRows("prices WHERE active = false")).toBe(1);
  expect(await countRows("products")).toBe(3);
  expect(await countRows("tasks", { tasks: { filter: { owner: "ann" } } })).toBe(2);
});

test.runIf(specsDirectory)("reads canceled subscriptions and inactive prices with Stripe's spec", async () => {
  const subscriptions = ["active", "canceled"].map((status) => ({ id: `sub_${status}`, status }));
  const prices = [true, false].map((active) => ({ id: `price_${active}`, active }));
  const { queryRows } = addSqlMethods(
    await startProxy(join(specsDirectory, "stripe.yaml"), ({ path, query }) => {
      const subscriptionRows = query.get("status") === "all" ? subscriptions : subscriptions.slice(0, 1);
      const data = path.endsWith("/prices") ? filterRows(prices, query, "active", "true") : subscriptionRows;
      return { object: "list", has_more: false, data };
    }),
  );
  expect(await queryRows("SELECT count(*) FROM subscriptions WHERE status = 'canceled'")).toEqual([[1]]);
  expect(await queryRows("SELECT count(*) FROM prices WHERE active = false")).toEqual([[1]]);
});
