import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { buildQueryParameter, buildSpec, sendJson } from "../../support/api.ts";
import { V2_METADATA, V3_METADATA, V4_METADATA } from "../../support/odata-documents.ts";
import { createSapGatewayHandler, createServiceLayerHandler, startODataProxy } from "../../support/odata-servers.ts";
import { findSharedPath } from "../../support/prerequisites.ts";
import { startProxy } from "../../support/vitrine.ts";

const UUID = "01234567-89ab-cdef-0123-456789abcdef";
const getLastPath = (requests) => decodeURIComponent(requests.at(-1).path);
const matchCallError = (errorCode, textPattern) => ({ errorCode, text: expect.stringMatching(textPattern) });
const documents = Array.from({ length: 450 }, (_, index) => ({
  DocEntry: index + 1,
  DocTotal: 0.1,
  DocumentStatus: "bost_Open",
  DocumentLines: [{ LineTotal: 0.1 }],
}));

describe("OData 2", () => {
  const orders = Array.from({ length: 1150 }, (_, index) => ({
    Number: `N${index}`,
    Net: "12345678901234567.89",
    Day: "/Date(1769817600000)/",
    Note: 'Contains "__metadata":{} in its text',
  }));
  const startGatewayProxy = (handleRequest = createSapGatewayHandler(orders)) =>
    startODataProxy(V2_METADATA, "/sap/opu/odata/SALES", handleRequest);

  test("returns every page of a service that has no stable default order", async () => {
    const { call } = await startGatewayProxy();
    const { data } = await call("orders.list", { _rows: 5000, _fields: ["Number"] });
    expect(data).toEqual({
      total: 1150,
      complete: true,
      next: null,
      items: orders.map((order) => ({ Number: order.Number })),
    });
  });

  test("reports an incomplete list if defaults disable $orderby and rows move between pages", async () => {
    const namespaces = { orders: { defaults: { orderby: [] } } };
    const { call, getDataRequests } = await startODataProxy(V2_METADATA, "", createSapGatewayHandler(orders), {
      namespaces,
    });
    const { data } = await call("orders.list", { _rows: 5000, _fields: ["Number"] });
    expect(getDataRequests()[0].query.has("$orderby")).toBe(false);
    expect(data).toMatchObject({ complete: false, note: expect.any(String) });
  });

  test("removes d, __metadata and __deferred from rows and records", async () => {
    const { call, getDataRequests } = await startGatewayProxy();
    expect((await call("orders.list", { top: 2 })).data.items).toEqual(orders.slice(0, 2));
    expect((await call("orders.get", { Number: "O'Brien" })).data).toEqual(orders[0]);
    expect(getLastPath(getDataRequests())).toBe("/sap/opu/odata/SALES/Orders('O''Brien')");
    expect(getDataRequests()[0].headers).toMatchObject({ accept: "application/json", maxdataserviceversion: "2.0" });
    expect(getDataRequests()[0].headers.prefer).toBeUndefined();
  });

  test("SQL sums decimals exactly, parses /Date()/, and pushes down typed literals", async () => {
    const { call, getDataRequests } = await startGatewayProxy();
    const sql = "SELECT sum(Net), min(Day)::DATE::VARCHAR FROM orders WHERE Net > 9.5 AND Note <> 'x'";
    expect((await call("sql.query", { sql })).data.rows).toEqual([
      [expect.stringMatching(/^14197530736419753073\.50*$/), "2026-01-31"],
    ]);
    expect(getDataRequests().at(-1).query.get("$filter")).toMatch(/^Net g[te] 9\.50*M$/);
  });

  test.each(["2026-01-31", "2026-01-31T00:00:00", "/Date(1769817600000)/", "datetime'2026-01-31T00:00:00'"])(
    "formats typed key literals, with the date %s",
    async (At) => {
      const { call, getDataRequests } = await startGatewayProxy();
      await call("postings.get", `{"Uuid":"${UUID}","At":"${At}","Rate":1.10,"Serial":9007199254740993}`);
      expect(getLastPath(getDataRequests())).toContain(
        `/Postings(Uuid=guid'${UUID}',At=datetime'2026-01-31T00:00:00',Rate=1.10M,Serial=9007199254740993L)`,
      );
    },
  );

  test("rejects a malformed key and shows a valid example", async () => {
    const { call, getDataRequests } = await startGatewayProxy();
    const result = await call("postings.get", { Uuid: "x')/Release('", At: "2026-01-31", Rate: 1, Serial: 1 });
    expect(result).toMatchObject(matchCallError("invalidArgument", new RegExp(`"Uuid".*Edm\\.Guid.*${UUID}`)));
    expect(getDataRequests()).toEqual([]);
  });

  test("accepts an empty part of a composite key, but rejects an empty single key", async () => {
    const { call, getDataRequests } = await startGatewayProxy();
    await call("items.get", { Number: "N1", Batch: "" });
    expect(getLastPath(getDataRequests())).toContain("/Items(Number='N1',Batch='')");
    expect(await call("orders.get", { Number: "" })).toMatchObject(
      matchCallError("invalidArgument", /"Number".*empty/),
    );
  });

  test("lists a non-addressable entity set through its parent", async () => {
    const items = [{ Number: "N1", Batch: "A" }];
    const { call, getDataRequests } = await startGatewayProxy(() => ({ d: { __count: "1", results: items } }));
    expect((await call("orders.items", { Number: "N1" })).data).toMatchObject({ complete: true, items });
    expect(getLastPath(getDataRequests())).toContain("/Orders('N1')/Items");
  });

  test("omits unsupported query options, and omits $select for an aggregate entity set", async () => {
    const { call, getDataRequests } = await startGatewayProxy(() => ({ d: { results: [] } }));
    await call("postings.list");
    expect(getDataRequests()[0].query.has("$orderby")).toBe(false);
    expect(await call("totals.list")).toMatchObject(matchCallError("invalidArgument", /"filter".*required/));
    await call("totals.list", { filter: "Year eq '2026'", _fields: ["Sum"] });
    expect([...getDataRequests().at(-1).query.keys()]).toEqual(["$filter"]);
  });
});

describe("OData 3", () => {
  test.each(["Orders", "/b1s/v1/Orders"])("follows next links like %s?$skip=20", async (nextLinkPath) => {
    const { call } = await startODataProxy(
      V3_METADATA,
      "/b1s/v1",
      createServiceLayerHandler(documents, { nextLinkPath, maxPageSize: 20 }),
    );
    const { data } = await call("orders.list", { _rows: 1000, _fields: ["DocEntry"] });
    expect(data).toMatchObject({ total: 450, complete: true, items: documents.map(({ DocEntry }) => ({ DocEntry })) });
  });

  test("requests larger pages, and adds the key to $select", async () => {
    const { call, getDataRequests } = await startODataProxy(
      V3_METADATA,
      "/b1s/v1",
      createServiceLayerHandler(documents),
    );
    const { data } = await call("orders.list", { _rows: 1000, _fields: ["DocumentLines.LineTotal"] });
    expect(data).toMatchObject({ complete: true, items: documents.map(({ DocumentLines }) => ({ DocumentLines })) });
    expect(getDataRequests().map(({ headers, query }) => [headers.prefer, query.get("$select")])).toEqual(
      Array(3).fill(["odata.maxpagesize=200", "DocEntry,DocumentLines"]),
    );
  });

  test("returns a field that $metadata does not declare", async () => {
    const { call } = await startODataProxy(
      V3_METADATA,
      "/b1s/v1",
      createServiceLayerHandler([{ DocEntry: 1, U_Region: "North" }]),
    );
    expect((await call("orders.list", { _fields: ["U_Region"] })).data.items).toEqual([{ U_Region: "North" }]);
  });

  test("SQL sums Edm.Double amounts exactly, in an entity set and in the table of its nested lines", async () => {
    const { call } = await startODataProxy(V3_METADATA, "/b1s/v1", createServiceLayerHandler(documents));
    const queryRows = async (sql) => (await call("sql.query", { sql })).data.rows;
    const expectedRows = [[expect.stringMatching(/^45\.0+$/)]];
    const { tables } = (await call("sql.schema")).data;
    const linesTable = tables.find(({ name }) => /lines/i.test(name));
    expect(await queryRows(`SELECT sum(LineTotal) FROM "${linesTable.name}"`)).toEqual(expectedRows);
    expect(await queryRows("SELECT sum(DocTotal) FROM orders")).toEqual(expectedRows);
  });

  test("formats a composite key", async () => {
    const { call, getDataRequests } = await startODataProxy(V3_METADATA, "/b1s/v1");
    await call("salesTaxAuthorities.get", { Code: "AK", Type: -3 });
    expect(getDataRequests()[0].path).toBe("/b1s/v1/SalesTaxAuthorities(Code='AK',Type=-3)");
  });
});

describe("OData 4", () => {
  test("formats an enumeration key, and reads contained records", async () => {
    const { call, getDataRequests } = await startODataProxy(V4_METADATA, "");
    await call("accounts.get", { side: "Debit" });
    expect(getDataRequests()[0].path).toBe("/Accounts(com.example.Books.Side'Debit')");
    const invoiceId = UUID.replace("0", "f");
    expect((await call("companies.getInvoice", { id: UUID, invoices_id: invoiceId })).text).toBe("{}");
    expect(getDataRequests()[1].path).toBe(`/Companies(${UUID})/invoices(${invoiceId})`);
  });

  test("returns a singleton whose only property is `value` as a record", async () => {
    const { call } = await startODataProxy(V4_METADATA, "", () => ({ value: ["a"] }));
    expect((await call("profile.get")).data).toEqual({ value: ["a"] });
  });
});

describe("errors", () => {
  const message = { lang: "en", value: "No such order" };
  const innerError = {
    errordetails: [{ message: "No such order" }, { message: "Check the year" }],
    stacktrace: "at Order",
  };
  test.each([
    [
      "OData 2",
      { error: { code: "SY/530", message, innererror: innerError } },
      "No such order (code SY/530); Check the year",
    ],
    ["OData 3", { "odata.error": { code: "", message } }, "No such order"],
    ["Business One v1", { error: { code: -2028, message } }, "No such order (code -2028)"],
    [
      "OData 4",
      { error: { code: "E1", message: "Invalid", details: [{ target: "Day", message: "Not a date" }] } },
      "Invalid (code E1); Day: Not a date",
    ],
    [
      "XML",
      '<?xml version="1.0"?><m:error xmlns:m="m"><m:code/><m:message xml:lang="en">No &apos;X&apos;</m:message></m:error>',
      "No 'X'",
    ],
  ])("extracts the message from an error body of %s", async (_, body, expectedMessage) => {
    const { call } = await startODataProxy(V3_METADATA, "", (_request, response) => sendJson(response, body, 400));
    const { errorCode, text } = await call("orders.get", { DocEntry: 1 });
    expect(errorCode).toBe("upstreamError");
    expect(text).toContain("400");
    // The delimiters show that nothing else from the body, such as the stack trace, is included.
    expect(text).toContain(`: ${expectedMessage}. `);
  });
});

describe("from OpenAPI", () => {
  const keyParameter = { name: "code", in: "path", required: true, schema: { type: "string" } };

  test.each([
    ["O'Brien", "/Partners('O''Brien')"],
    ["'c1'", "/Partners('c1')"],
    ["'a')/Secrets('b'", "/Partners('''a'')/Secrets(''b''')"],
  ])("quotes the key %s if the path template has no quotes", async (code, path) => {
    const spec = buildSpec({
      "/Partners": { parameters: [buildQueryParameter("$filter"), buildQueryParameter("$top", "integer")] },
      "/Partners({code})": { parameters: [keyParameter] },
    });
    const { call, api } = await startProxy(spec, () => ({}));
    await call("partners.get", { code });
    expect(getLastPath(api.requests)).toBe(path);
  });

  test("does not treat an API as OData because of parentheses and $select alone", async () => {
    const spec = buildSpec({ "/Partners({code})": { parameters: [keyParameter, buildQueryParameter("$select")] } });
    const { call, api } = await startProxy(spec, () => ({ name: "A" }));
    await call("partners.get", { code: "c1", _fields: ["name"] });
    expect(api.requests[0].url).toBe("/Partners(c1)");
  });
});

const specsDirectory = findSharedPath("specs");

describe.skipIf(!specsDirectory)("SAP's published specs", () => {
  test("Business One: paginates, formats keys and validates Prefer", async () => {
    const { call, api } = await startProxy(
      join(specsDirectory, "sap-b1-sales.json"),
      createServiceLayerHandler(documents),
    );
    expect((await call("orders.list", { _rows: 500, _fields: ["DocTotal"] })).data).toMatchObject({ complete: true });
    expect(api.requests[0].query.get("$select")).toBe("DocEntry,DocTotal");
    await call("orders.get", { DocEntry: 22 });
    expect(getLastPath(api.requests)).toBe("/b1s/v1/Orders(22)");
    for (const Prefer of ["odata.maxpagesize=0", "odata.maxpagesize=all", "odata.maxpagesize=5, return=minimal"]) {
      expect(await call("orders.list", { Prefer })).toMatchObject(
        matchCallError("invalidArgument", /odata\.maxpagesize/),
      );
    }
    await call("orders.list", { Prefer: "odata.maxpagesize=5" });
    expect(api.requests.at(-1).headers.prefer).toBe("odata.maxpagesize=5");
  });

  test("S/4HANA: formats a GUID in a composite key, and unwraps the record from d", async () => {
    const spec = join(specsDirectory, "sap-s4-sales-order-odata2.json");
    const { call, api, listTools } = await startProxy(spec, () => ({ d: { __metadata: {}, SalesOrder: "1", X: 2 } }));
    const { name } = (await listTools()).find(({ name }) => /ItmPrecdgProcFlow\.get$/.test(name));
    const args = { SalesOrder: "1", SalesOrderItem: "10", DocRelationshipUUID: UUID, _fields: ["SalesOrder"] };
    expect((await call(name, args)).data).toEqual({ SalesOrder: "1" });
    expect(getLastPath(api.requests)).toContain(
      `(SalesOrder='1',SalesOrderItem='10',DocRelationshipUUID=guid'${UUID}')`,
    );
    expect(api.requests[0].query.get("$select")).toBe("SalesOrder,SalesOrderItem,DocRelationshipUUID");
  });
});
