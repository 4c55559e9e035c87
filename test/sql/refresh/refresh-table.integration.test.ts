import { describe, expect, onTestFinished, test, vi } from "vitest";
import { buildQueryParameter, sendJson } from "../../support/api.ts";
import { buildInvoiceSpec, HOUR_MS, startChangingApi } from "../../support/changing-api.ts";
import {
  buildArraySchema,
  buildObjectSchema,
  DATE_SCHEMA,
  DATE_TIME_SCHEMA,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
} from "../../support/sql.ts";
import { openTableLoader } from "../../support/table-loader.ts";

const SINCE_PARAMETER = buildQueryParameter("updated_since", DATE_TIME_SCHEMA);
const DEFAULT_SPEC = buildInvoiceSpec([SINCE_PARAMETER, buildQueryParameter("status")]);
const sortById = (rows) => rows.toSorted((left, right) => left.id - right.id);

/** Loads 100 invoices. `reload` loads them again, expects the API's current rows, and returns `refresh` or `load`. */
async function loadInvoices({ spec = DEFAULT_SPEC, sync, sql, args, ...apiOverrides } = {}) {
  const api = await startChangingApi(100, apiOverrides);
  const loader = await openTableLoader(api, spec, { sql, namespaces: { invoices: { sync } } });
  const firstLoad = await loader.load({ args });
  async function reload(options) {
    const { rows, rowCount, requestCount } = await loader.load({ args, ...options });
    const request = { query: new URLSearchParams(args) };
    const expectedRows = api.rows.filter((row) => api.isListed(row, request)).map((row) => api.formatRow(row, request));
    expect(sortById(rows)).toEqual(sortById(expectedRows));
    expect(rowCount).toBe(rows.length);
    return requestCount === 3 ? "refresh" : requestCount >= rowCount / 10 ? "load" : requestCount;
  }
  return { api, loader, firstLoad, reload };
}

function useFakeDate() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

test("edits and inserts take three requests, also after a restart, and no change keeps the table", async () => {
  const { api, loader, reload } = await loadInvoices({ sql: { store: "disk" } });
  api.edit(55, { cents: 1 });
  api.insert();
  expect(await reload()).toBe("refresh");
  loader.restart();
  for (const id of [1, 2, 100, 101]) api.edit(id, { cents: 2 });
  expect(await reload()).toBe("refresh");
  const [first, second] = [await loader.load(), await loader.load()];
  expect(second).toMatchObject({ id: first.id, rowCount: 101 });
  expect(second.fetchedAt.getTime()).toBeGreaterThan(first.fetchedAt.getTime());
  const roundRobinPages = api.requests.slice(-12).flatMap(({ query }) => query.get("page") ?? []);
  expect(roundRobinPages.filter((page) => page !== "1")).toEqual(["2", "3", "4", "5"]);
  expect(await reload({ isFresh: true })).toBe("load");
});

test.for([
  ["a deletion", (api) => api.remove(77)],
  ["a deletion and an insertion that keep the total", (api) => [api.remove(77), api.insert()]],
  [
    "a row that leaves the filter while another enters",
    (api) => [api.edit(77, { status: "paid" }), api.edit(78, { status: "open" })],
  ],
  [
    "a deletion, and an insertion after the request for changes",
    (api) => {
      api.remove(77);
      api.intercept = ({ query }) => void (query.get("page") === "2" && api.lastId === 100 && api.insert());
    },
  ],
  [
    "an edit under a clock that was set back",
    (api) => [Object.assign(api, { clockOffsetMs: -50 * HOUR_MS }), api.edit(77, { cents: 1 })],
  ],
])("%s causes a full load, and later refreshes still work", async ([, change]) => {
  const { api, reload } = await loadInvoices({ args: { status: "open" } });
  change(api);
  expect(await reload()).toBe("load");
  api.edit(91, { cents: 3 });
  expect(await reload()).toBe("refresh");
});

test("the watermark precedes an edit during the load, a late commit and a row from the future", async () => {
  useFakeDate();
  const api = await startChangingApi(100);
  api.edit(99, { changedAt: Date.now() + 500 * HOUR_MS });
  api.intercept = ({ query }) => {
    if (query.get("page") !== "9") return;
    api.intercept = () => undefined;
    api.edit(35, { cents: 1 });
    vi.advanceTimersByTime(HOUR_MS);
    api.edit(85, { cents: 1 });
  };
  const loader = await openTableLoader(api, DEFAULT_SPEC);
  await loader.load();
  api.edit(45, { cents: 1, changedAt: Date.now() - HOUR_MS - 90_000 });
  const { rows, requestCount } = await loader.load();
  expect([requestCount, rows.filter(({ cents }) => cents === 1).map(({ id }) => id)]).toEqual([3, [35, 45, 85]]);
});

test("rows whose times come from a clock that is days slow are refreshed, and so is a bulk import", async () => {
  const { api, reload } = await loadInvoices();
  api.edit(55, { cents: 1, changedAt: api.rows.at(-1).changedAt });
  expect(await reload()).toBe("refresh");
  for (const row of api.rows) row.changedAt = Date.now() - HOUR_MS;
  const bulk = await loadInvoices({ rows: api.rows });
  bulk.api.edit(55, { cents: 2 });
  expect(await bulk.reload()).toBe("refresh");
});

describe("refresh is turned off for a list", () => {
  const rejectSince = ({ query }, response) => void (query.has("updated_since") && sendJson(response, {}, 400));
  test.for([
    ["that ignores the parameter", { parseSince: () => Number.NaN }, () => {}],
    ["that rejects the parameter", { intercept: rejectSince }, () => {}],
    ["whose first page changed without its time", {}, (api) => Object.assign(api.rows[3], { cents: 1 })],
    ["whose round-robin page changed without its time", {}, (api) => Object.assign(api.rows[15], { cents: 1 })],
    ["whose next full load shows such a change", {}, (api) => Object.assign(api.rows[75], { cents: 1 }), true],
  ])("%s", async ([, overrides, change, isFresh]) => {
    const { api, loader, reload } = await loadInvoices({ sql: { store: "disk" }, ...overrides });
    change(api);
    expect(await reload({ isFresh })).toBe("load");
    loader.restart();
    api.requests.length = 0;
    expect(await reload()).toBe("load");
    expect(api.requests.some(({ query }) => query.has("updated_since"))).toBe(false);
  });
});

test.for([
  ["sync is false", { sync: false }],
  ["the list has no total", { hasTotal: false }],
  ["a list without a total is filtered", { hasTotal: false, sync: { deletions: true }, args: { status: "open" } }],
  ["the table is filtered by the same parameter", { args: { updated_since: "2020-01-01T00:00:00Z" } }],
  [
    "a row has no time",
    { formatRow: ({ changedAt, ...row }) => ({ ...row, updated_at: row.id === 60 ? null : changedAt }) },
  ],
  [
    "the API reads the time in its own zone",
    { parseSince: ({ query }) => Date.parse(query.get("updated_since")) + HOUR_MS },
  ],
])("a table is loaded in full if %s", async ([, options]) => {
  const { api, reload } = await loadInvoices(options);
  api.edit(55, { cents: 1 });
  expect(await reload()).toBe("load");
});

test("a table is loaded in full once a day, and for a query that reads its row numbers", async () => {
  useFakeDate();
  const { api, reload } = await loadInvoices();
  vi.advanceTimersByTime(23 * HOUR_MS);
  expect(await reload()).toBe("refresh");
  vi.advanceTimersByTime(HOUR_MS);
  expect(await reload()).toBe("load");
  api.insert();
  expect(await reload({ referencedColumns: { names: new Set(["_row"]), tables: [] } })).toBe("load");
});

test("a failed refresh serves no stored row, and does not lose the table", async () => {
  const { api, loader, reload } = await loadInvoices();
  api.intercept = (_, response) => sendJson(response, {}, 403);
  await expect(loader.load()).rejects.toMatchObject({ code: "tableFetchFailed", data: { status: 403 } });
  api.intercept = () => undefined;
  expect(await reload()).toBe("refresh");
});

const formatWith =
  (field, formatTime) =>
  ({ changedAt, ...row }) => ({ ...row, [field]: formatTime(changedAt) });
const toIso = (time) => new Date(time).toISOString();
const parseFilter =
  (pattern) =>
  ({ query }) =>
    Date.parse(pattern.exec(query.get("$filter") ?? "")?.[1]);

test.for([
  {
    name: "If-Modified-Since with /Date(ms)/, inferred, and no total",
    spec: buildInvoiceSpec([{ name: "If-Modified-Since", in: "header", schema: DATE_TIME_SCHEMA }], {
      UpdatedDateUTC: STRING_SCHEMA,
    }),
    sync: { deletions: true },
    hasTotal: false,
    formatRow: formatWith("UpdatedDateUTC", (time) => `/Date(${time}+0000)/`),
    parseSince: ({ headers }) => Date.parse(headers["if-modified-since"]),
  },
  {
    name: "an OData filter",
    spec: buildInvoiceSpec([], { lastModifiedDateTime: DATE_TIME_SCHEMA }),
    sync: { filter: "lastModifiedDateTime gt {since}" },
    formatRow: formatWith("lastModifiedDateTime", toIso),
    parseSince: parseFilter(/^lastModifiedDateTime gt ([\d-]+T[\d:]+Z)$/),
  },
  {
    name: "a day-valued field",
    spec: buildInvoiceSpec([], { UpdateDate: DATE_SCHEMA }),
    sync: { filter: "UpdateDate ge '{since}'", format: "date" },
    rows: Array.from({ length: 100 }, (_, index) => ({
      id: index + 1,
      changedAt: Date.now() - (200 - index) * 24 * HOUR_MS,
    })),
    formatRow: formatWith("UpdateDate", (time) => `${toIso(time).slice(0, 10)}T00:00:00Z`),
    parseSince: parseFilter(/^UpdateDate ge '([\d-]+)'$/),
  },
  {
    name: "Unix seconds in a deep object",
    spec: buildInvoiceSpec(
      [buildQueryParameter("updated", buildObjectSchema({ gte: INTEGER_SCHEMA }), { style: "deepObject" })],
      { updated: INTEGER_SCHEMA },
    ),
    formatRow: formatWith("updated", (time) => Math.floor(time / 1000)),
    parseSince: ({ query }) => Number.parseInt(query.get("updated[gte]"), 10) * 1000,
  },
  {
    name: "local times eight hours behind UTC",
    spec: buildInvoiceSpec([buildQueryParameter("modified__gte", DATE_TIME_SCHEMA)], { modified: DATE_TIME_SCHEMA }),
    formatRow: formatWith("modified", (time) => toIso(time - 8 * HOUR_MS).slice(0, 19)),
    parseSince: ({ query }) => Date.parse(`${query.get("modified__gte")}-08:00`),
  },
])("refreshes with $name", async ({ name: _name, ...options }) => {
  const { api, reload } = await loadInvoices(options);
  for (const cents of [1, 2]) {
    api.edit(55, { cents, status: "DELETED" });
    api.insert();
    expect(await reload()).toBe("refresh");
  }
});

test("reported deletions are requested and removed, and a 304 means no change", async () => {
  const { api, reload } = await loadInvoices({
    spec: buildInvoiceSpec([SINCE_PARAMETER, buildQueryParameter("tombstones", "boolean")]),
    sync: { deletions: { arguments: { tombstones: true }, field: "status", values: ["deleted"] } },
    hasTotal: false,
    isListed: ({ status }, { query }) => status !== "deleted" || query.has("tombstones"),
  });
  for (const id of [1, 55, 100]) api.edit(id, { status: "deleted" });
  expect(await reload()).toBe("refresh");

  const conditional = await loadInvoices({
    rows: api.rows.map((row) => ({ ...row, changedAt: Date.now() - HOUR_MS })),
    sync: { header: "If-Modified-Since" },
    intercept: ({ headers }, response) =>
      void (headers["if-modified-since"]?.endsWith("GMT") && response.writeHead(304).end()),
  });
  expect(await conditional.reload()).toBe("refresh");
});

test("a table that is read once per enum value is refreshed, also when a row changes its value", async () => {
  const status = buildQueryParameter("status", { type: "string", enum: ["open", "paid"], default: "open" });
  const api = await startChangingApi(100, {
    isListed: (row, { query }) => row.status === (query.get("status") ?? "open"),
  });
  const loader = await openTableLoader(api, buildInvoiceSpec([SINCE_PARAMETER, status]));
  await loader.load();
  api.edit(55, { status: "paid" });
  const refreshed = await loader.load();
  expect([refreshed.requestCount, sortById(refreshed.rows)]).toEqual([5, api.rows.map(api.formatRow)]);
  api.remove(56);
  expect((await loader.load()).rowCount).toBe(99);
});

test("after a refresh, nested lists from other requests are read again", async () => {
  const linesSchema = buildObjectSchema({
    data: buildArraySchema(buildObjectSchema({ id: INTEGER_SCHEMA })),
    has_more: { type: "boolean" },
  });
  const linesOperation = {
    parameters: [{ name: "id", in: "path", required: true, schema: INTEGER_SCHEMA }],
    schema: linesSchema,
  };
  const spec = buildInvoiceSpec(
    undefined,
    { updated_at: DATE_TIME_SCHEMA, lines: linesSchema },
    { "/invoices/{id}/lines": linesOperation },
  );
  let lines = [{ id: 1 }, { id: 2 }];
  const api = await startChangingApi(100, {
    intercept: ({ path }) => (path.endsWith("/lines") ? { data: lines, has_more: false } : undefined),
  });
  for (const row of api.rows) row.lines = { data: [{ id: 1 }], has_more: row.id === 55 };
  const loader = await openTableLoader(api, spec, { sql: { store: "disk" } });
  await loader.load({ nestedPaths: ["lines"] });
  loader.restart();
  lines = [{ id: 1 }, { id: 3 }];
  const { rows, requestCount } = await loader.load({ nestedPaths: ["lines"] });
  expect([requestCount, rows[54].lines.data]).toEqual([4, lines]);
});

describe("a slow table that cannot be refreshed", () => {
  /** Each request takes 3 s, so the load of ten pages may be reused for five minutes. */
  function loadSlowInvoices(options) {
    useFakeDate();
    const intercept = () => void vi.advanceTimersByTime(3000);
    return loadInvoices({ spec: buildInvoiceSpec([]), sql: { maxAgeSeconds: undefined }, intercept, ...options });
  }

  test("is reused after a check of two pages, with the fetchedAt of its load, for ten times its load time", async () => {
    const { loader, firstLoad, reload } = await loadSlowInvoices();
    expect((await loader.load()).requestCount).toBe(0);
    vi.advanceTimersByTime(200_000);
    expect(await loader.load()).toMatchObject({ requestCount: 2, fetchedAt: firstLoad.fetchedAt });
    vi.advanceTimersByTime(200_000);
    expect(await reload()).toBe("load");
  });

  test.for([
    ["its total changes", {}, (api) => api.remove(77)],
    ["its first page loses a row, without a total", { hasTotal: false }, (api) => api.remove(3)],
    ["its round-robin page changes", {}, (api) => api.edit(15, { cents: 1 })],
    ["sql.maxAgeSeconds is set", { sql: { maxAgeSeconds: 60 } }, () => {}],
  ])("is loaded again if %s", async ([, options, change]) => {
    const { api, reload } = await loadSlowInvoices(options);
    change(api);
    vi.advanceTimersByTime(61_000);
    expect(await reload()).toBe("load");
  });

  test("may be a sub-collection, of which two lists are checked", async () => {
    useFakeDate();
    const notesOperation = {
      parameters: [{ name: "id", in: "path", required: true, schema: INTEGER_SCHEMA }],
      schema: buildArraySchema(buildObjectSchema({ text: STRING_SCHEMA })),
    };
    let text = "first";
    const api = await startChangingApi(8, {
      intercept: ({ path }) => vi.advanceTimersByTime(3000) && (path.endsWith("/notes") ? [{ text, path }] : undefined),
    });
    const spec = buildInvoiceSpec([], undefined, { "/invoices/{id}/notes": notesOperation });
    const loader = await openTableLoader(api, spec, { sql: { store: "disk", maxAgeSeconds: undefined } });
    await loader.load({ table: "invoices_notes" });
    loader.restart();
    vi.advanceTimersByTime(61_000);
    expect(await loader.load({ table: "invoices_notes" })).toMatchObject({ requestCount: 3, rowCount: 8 });
    text = "second";
    vi.advanceTimersByTime(61_000);
    expect((await loader.load({ table: "invoices_notes" })).rows.map((row) => row.text)).toEqual(Array(8).fill(text));
  });
});

test("an OData list is refreshed by an inferred filter, and keeps the fields that earlier queries selected", async () => {
  const spec = buildInvoiceSpec(
    ["$filter", "$select", "$orderby"].map((name) => buildQueryParameter(name)),
    { UpdateDate: DATE_TIME_SCHEMA, UpdateTime: STRING_SCHEMA },
  );
  const parameters = ["$top", "$skip"].map((name) => buildQueryParameter(name, "integer"));
  spec.paths["/invoices"].get.parameters.splice(0, 2, ...parameters);
  const rowsSchema = spec.paths["/invoices"].get.responses[200].content["application/json"].schema;
  rowsSchema.properties = { value: rowsSchema.properties.data };
  const api = await startChangingApi(100, {
    intercept({ query }) {
      const since = parseFilter(/UpdateDate ge ([\d-]+T[\d:]+Z)/)({ query });
      const rows = api.rows.filter(({ changedAt }) => !(changedAt < since)).map(formatWith("UpdateDate", toIso));
      const skip = Number(query.get("$skip"));
      const nextQuery = new URLSearchParams({ ...Object.fromEntries(query), $skip: skip + 10 });
      const nextLink = skip + 10 < rows.length ? `${api.url}/invoices?${nextQuery}` : undefined;
      return { "@odata.count": rows.length, value: rows.slice(skip, skip + 10), "@odata.nextLink": nextLink };
    },
  });
  const loader = await openTableLoader(api, spec);
  const args = { filter: "cents gt 0" };
  await loader.load({ args, fields: ["id", "cents"] });
  await loader.load({ args, fields: ["id", "status"] });
  api.edit(55, { cents: 1 });
  const { requestCount, rows, fields } = await loader.load({ args, fields: ["id", "cents"] });
  expect([requestCount, rows[54].cents, fields]).toEqual([3, 1, ["id", "cents", "UpdateDate", "status"]]);
  expect(api.requests.at(-2).query.get("$filter")).toMatch(/^\(cents gt 0\) and \(UpdateDate ge \d/);
});
