import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import { COMMON_CONVENTIONS } from "../../support/pagination/conventions.ts";
import { buildRows, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import { startProxy } from "../../support/vitrine.ts";

const invoiceSchema = { properties: { id: {}, amount: {}, paidAt: {}, client: { properties: { name: {}, tin: {} } } } };
const spec = buildSpec({
  "/invoices": {},
  "/invoices/{id}": { schema: invoiceSchema },
  "/reports/balance": {},
  "/summary": { schema: { properties: { title: {}, currency: {}, items: { type: "array" } } } },
});
const startWithResponse = (body, settings) => startProxy(spec, () => body, settings);
const record = { id: 7, amount: 5, lines: [{ n: 1 }] };

test.each([
  ["no envelope", record],
  ["a data envelope", { data: record, links: { self: "/invoices/7" } }],
  ["an envelope named after the resource", { invoice: record }],
  ["an OData v2 envelope", { d: record }],
  ["a one-item list", { objects: [record], total: 1 }],
  [
    "a one-item list with request metadata",
    { Id: "b3f1", Status: "OK", ProviderName: "x", DateTimeUTC: "/Date(1)/", Invoices: [record] },
  ],
  ["two nested envelopes", { Data: { Invoice: [record] }, Links: { Self: "/" }, Meta: { TotalPages: 1 } }],
])("a get returns the record from a response with %s", async (_, body) => {
  expect((await (await startWithResponse(body)).call("invoices.get", { id: 7 })).data).toEqual(record);
});

test.each([
  ["a record with one item", { id: 7, items: [{ id: 7, n: 1 }] }],
  ["a record with no id and one item", { status: "open", items: [{ n: 1 }] }],
  ["a record with a total and items", { total: 1500, items: [{ n: 1 }, { n: 2 }] }],
  ["an envelope with a warning", { Invoices: [record], Warnings: [{ Message: "Stale" }] }],
  ["an envelope with included records", { data: record, included: [{ id: 1 }] }],
])("a get returns %s unchanged", async (_, body) => {
  expect((await (await startWithResponse(body)).call("invoices.get", { id: 7 })).data).toEqual(body);
});

test.each([
  ["reports.balance", { rows: [{ n: 1 }], total: 1500 }],
  ["summary", { title: "P&L", currency: "EUR", items: [{ n: 1 }] }],
  ["invoices.list", { title: "P&L", lines: [{ n: 1 }], total: 1500 }],
  ["invoices.list", { assets: [1], liabilities: [2] }],
  ["invoices.list", { error: "Access denied" }],
])("%s returns JSON that is not a list unchanged: %j", async (prefix, body) => {
  const { call, listTools } = await startWithResponse(body);
  const { name } = (await listTools()).find((tool) => tool.name.startsWith(prefix));
  expect((await call(name)).data).toEqual(body);
});

test("returns null for an empty response", async () => {
  const { call } = await startProxy(spec, (_, response) => response.writeHead(204).end());
  expect([(await call("invoices.get", { id: 1 })).text, (await call("invoices.list")).text]).toEqual(["null", "null"]);
});

test("copies informative envelope fields to meta, and omits empty and pagination fields", async () => {
  const body =
    '{"@context":"/c","Warnings":[{"m":"Stale"}],"errors":[],"sum":12345678901234567.89,"meta":{"total_count":1,"syncToken":"s"},"invoices":[{"id":1}]}';
  expect((await (await startWithResponse(body)).call("invoices.list")).text).toBe(
    '{"total":1,"complete":true,"next":null,"meta":{"Warnings":[{"m":"Stale"}],"sum":12345678901234567.89,"syncToken":"s"},"items":[{"id":1}]}',
  );
});

test("limits the size of meta, and names the omitted fields", async () => {
  const { text, data } = await (
    await startWithResponse({ invoices: [{ id: 1 }], Warnings: Array(50_000).fill("Stale") })
  ).call("invoices.list");
  expect(text.length).toBeLessThan(200);
  expect(data.meta).toEqual({ _omittedForSize: ["Warnings"] });
});

test("_fields preserves nesting and every digit", async () => {
  const row =
    '{"id":9007199254740993,"memo":"x","@odata.etag":"e","client":{"name":"A","tin":"1"},"lines":[{"n":1.10,"x":1},{"x":2}],"payer":null}';
  const _fields = ["id", "@odata.etag", "client.name", "lines.n", "payer.name"];
  const expected =
    '{"id":9007199254740993,"@odata.etag":"e","client":{"name":"A"},"lines":[{"n":1.10},{}],"payer":null}';
  expect((await (await startWithResponse(`[${row}]`)).call("invoices.list", { _fields })).text).toContain(
    `"items":[${expected}]`,
  );
  expect((await (await startWithResponse(row)).call("invoices.get", { id: "9007199254740993", _fields })).text).toBe(
    expected,
  );
});

test.each([
  ["invoices.list", ["id", "amuont"], /"amuont".*"amount"/],
  ["invoices.list", ["client.nme"], /"client\.nme".*"client\.name"/],
  ["invoices.list", ["amount.net"], /"amount\.net".*"amount"/],
  ["invoices.get", ["paid_at"], /"paid_at".*"paidAt"/],
])("%s rejects the unknown _fields %j", async (tool, _fields, expectedPattern) => {
  const row = { id: 7, amount: 5, client: { name: "A" } };
  const { call } = await startWithResponse(tool === "invoices.get" ? row : [row]);
  expect(await call(tool, { _fields, ...(tool === "invoices.get" && { id: 7 }) })).toMatchObject({
    errorCode: "unknownField",
    text: expect.stringMatching(expectedPattern),
  });
});

test("_fields accepts a field that is in the spec but not in the record", async () => {
  expect(
    (await (await startWithResponse({ id: 7 })).call("invoices.get", { id: 7, _fields: ["id", "paidAt"] })).data,
  ).toEqual({
    id: 7,
  });
});

test("masks secrets in rows, records, meta and projected fields", async () => {
  const row = {
    id: 7,
    iban: "PL61",
    token: "USDC",
    gateway: { client_secret: "s3cr3t" },
    credentials: { user: "s3cr3t" },
  };
  const tools = { mask: ["iban"], unmask: ["token"] };
  const listProxy = await startWithResponse({ invoices: [row], api_key: "s3cr3t" }, { tools });
  const expected = {
    id: 7,
    iban: "[masked]",
    token: "USDC",
    gateway: { client_secret: "[masked]" },
    credentials: "[masked]",
  };
  expect((await listProxy.call("invoices.list")).data).toMatchObject({
    items: [expected],
    meta: { api_key: "[masked]" },
  });
  expect((await (await startWithResponse(row, { tools })).call("invoices.get", { id: 7 })).data).toEqual(expected);
  const { text } = await listProxy.call("invoices.list", { _fields: ["gateway.client_secret", "credentials.user"] });
  expect(text).toContain("[masked]");
  expect(text).not.toContain("s3cr3t");
});

test("names the largest fields of a record that exceeds resultChars", async () => {
  const row = { id: 7, scan: "x".repeat(60_000), memo: "y".repeat(900) };
  const [recordProxy, listProxy] = [await startWithResponse(row), await startWithResponse([row])];
  for (const { result, text, errorCode } of [
    await recordProxy.call("invoices.get", { id: 7 }),
    await listProxy.call("invoices.list"),
  ]) {
    expect(result.isError).toBe(true);
    expect(errorCode).toBe("resultTooLarge");
    expect(text).toMatch(/scan \(60002\), memo \(902\).*_fields/);
  }
  expect((await listProxy.call("invoices.list", { _fields: ["id"] })).data.items).toEqual([{ id: 7 }]);
});

test("a configured resultChars counts characters, not bytes", async () => {
  const rows = Array.from({ length: 41 }, (_, id) => ({ id, memo: "円".repeat(1000) }));
  const { call } = await startWithResponse(rows, { limits: { resultChars: 48_000 } });
  expect((await call("invoices.list")).data).toMatchObject({
    complete: true,
    items: rows,
  });
});

test("sends a default page size, which the settings and the caller can override", async () => {
  const convention = {
    ...COMMON_CONVENTIONS["page numbers and nothing else"],
    parameters: [
      buildQueryParameter("page", "integer"),
      buildQueryParameter("per_page", { type: "integer", maximum: 200 }),
    ],
  };
  const getSentPageSize = async (args, settings) => {
    const { call, api } = await startPaginatedProxy(convention, { rows: buildRows(3), maxPageSize: 10 }, settings);
    await call("things.list", args);
    return api.requests[0].query.getAll("per_page");
  };
  const namespaces = { things: { defaults: { per_page: 15 } } };
  expect(await getSentPageSize({})).toEqual(["50"]);
  expect(await getSentPageSize({ _rows: 5000 })).toEqual(["200"]);
  expect(await getSentPageSize({}, { namespaces })).toEqual(["15"]);
  expect(await getSentPageSize({ per_page: 5 }, { namespaces })).toEqual(["5"]);
});
