import fc from "fast-check";
import { expect, test } from "vitest";
import { assignToolNames } from "../../../src/namespaces/naming/tool-names.ts";
import { buildQueryParameter } from "../../support/api.ts";
import { getToolNamesByPath } from "../../support/catalog.ts";

/** Each entry is one API, with the expected tool name of each path. */
const NAMING_CASES = {
  "collections and subresources": {
    "/bank-accounts": "bankAccounts.list",
    "/bank-accounts/{id}": "bankAccounts.get",
    "/contracts/{id}/payment-schedule-lines": "contracts.paymentScheduleLines",
    "/contracts/{id}/payment-schedule-lines/{line}": "contracts.getPaymentScheduleLine",
    "/contracts/{id}/parties/{party}/addresses": "contracts.partyAddresses",
    "/me": "me.get",
    "/settings": "settings.get",
    "/": "root.get",
  },
  "a single path": { "/api/v1/invoices/{id}/lines": "invoices.lines" },
  "only report paths": { "/reports/balance-sheet": "reports.balanceSheet", "/reports/debtors": "reports.debtors" },
  "a product prefix": {
    "/1.0/kb/accounts/pagination": "accounts.list",
    "/1.0/kb/accounts/search/{key}": "accounts.search",
    "/1.0/kb/invoices/byNumber/{number}": "invoices.getByNumber",
  },
  "a long prefix": {
    "/services/rest/record/v1/customer": "customer.list",
    "/services/rest/record/v1/customer/{id}": "customer.get",
    "/services/rest/record/v1/invoice": "invoice.list",
  },
  "a version after the noun": { "/invoices/v1": "invoices.list", "/invoices/v1/{id}": "invoices.get" },
  "a tenant key in parentheses": {
    "/companies": "companies.list",
    "/companies({id})": "companies.get",
    "/companies({company_id})/salesInvoices": "salesInvoices.list",
    "/companies({company_id})/salesInvoices({id})": "salesInvoices.get",
    "/companies({company_id})/salesInvoices({id})/salesInvoiceLines": "salesInvoices.salesInvoiceLines",
  },
  "a companies collection that is not a tenant prefix": {
    "/companies/{id}/contacts": "companies.contacts",
    "/contacts": "contacts.list",
    "/deals": "deals.list",
  },
  "a leading tenant placeholder": {
    "/{administration}/contacts.json": "contacts.list",
    "/{administration}/contacts/{id}.json": "contacts.get",
  },
  "a tenant prefix with an unconventional name": {
    "/2010-04-01/Accounts/{Sid}/Calls/{Id}.json": "calls.get",
    "/2010-04-01/Accounts/{Sid}/Messages.json": "messages.list",
    "/2010-04-01/Accounts/{Sid}/Messages/{Id}.json": "messages.get",
    "/2010-04-01/Accounts/{Sid}/Queues/{Id}.json": "queues.get",
  },
  "grouping segments": {
    "/v1/issuing/cards": "issuingCards.list",
    "/v1/issuing/cards/{card}": "issuingCards.get",
    "/v1/customers/{id}": "customers.get",
    "/v1/customers/groups/{id}": "customerGroups.get",
  },
  "SAP prefixes": {
    "/A_SalesOrder": "salesOrder.list",
    "/A_SalesOrder('{SalesOrder}')": "salesOrder.get",
    "/A_SalesOrder('{SalesOrder}')/to_Item": "salesOrder.item",
  },
  "RPC-style paths": {
    "/getInvoices": "invoices.list",
    "/getInvoice": "invoices.get",
    "/conversations.list": "conversations.list",
    "/conversations.history": "conversations.history",
    "/Order/{id}/getPositions": "order.positions",
  },
  "name collisions": {
    "/v2/orders": "orders.list",
    "/v1/orders": "orders.listV1",
    "/v2/contacts/{ContactID}": "contacts.get",
    "/v2/contacts/{ContactNumber}": "contacts.getByNumber",
    "/v2/payments.json": "payments.list",
    "/v2/payments.csv": "payments.listCsv",
  },
  "non-ASCII paths": {
    "/płatności": "platnosci.list",
    "/Gesch%C3%A4ftspartner/{id}": "geschaftspartner.get",
    "/Контрагенты": "kontragenty.list",
  },
  "built-in namespaces and leading digits": {
    "/sql/schema": "apiSql.schema",
    "/vitrine": "apiVitrine.list",
    "/1099-forms": "forms1099.list",
  },
};

test.each(Object.entries(NAMING_CASES))(
  "names the tools of an API with %s, in either path order",
  async (_, expectedNames) => {
    const operations = Object.keys(expectedNames).map((path) => [path, {}]);
    expect(await getToolNamesByPath(Object.fromEntries(operations))).toEqual(expectedNames);
    expect(await getToolNamesByPath(Object.fromEntries(operations.toReversed()))).toEqual(expectedNames);
  },
);

test("names a collection list regardless of its response schema, and names a lookup getBy", async () => {
  const recordOperation = { schema: { type: "object", properties: { name: { type: "string" } } } };
  expect(
    await getToolNamesByPath({
      "/invoices": recordOperation,
      "/entries": { mediaType: "text/csv" },
      "/balance": recordOperation,
      "/accounts": {
        ...recordOperation,
        parameters: [buildQueryParameter("externalKey", "string", { required: true })],
      },
      "/accounts/{id}": { schema: { type: "array" } },
    }),
  ).toEqual({
    "/invoices": "invoices.list",
    "/entries": "entries.list",
    "/balance": "balance.get",
    "/accounts": "accounts.getByExternalKey",
    "/accounts/{id}": "accounts.get",
  });
});

test("uses the operationId for a path that cannot be transliterated", async () => {
  expect(await getToolNamesByPath({ "/請求書": { operationId: "listInvoices" }, "/請求書/{id}": {} })).toEqual({
    "/請求書": "invoices.list",
    "/請求書/{id}": "invoices.get",
  });
});

test("assigns valid, unique, order-independent names to arbitrary paths", () => {
  const segmentArbitrary = fc.constantFrom(
    ..."api v1 v2 sql a A a_b a-b aB {id} {key} x({id}) list get items item 請求 9 $count _ items.json constructor __proto__".split(
      " ",
    ),
    "a-very-long-segment-that-goes-on-and-on-for-many-words",
    "a-rather-long-segment-that-goes-on-and-on-for-many-words",
    "x".repeat(70),
  );
  const pathArbitrary = fc.array(segmentArbitrary, { maxLength: 5 }).map((segments) => `/${segments.join("/")}`);
  const getToolNames = (paths) => {
    const operations = paths.map((path) => ({ path, parameters: [], tags: [], deprecated: false }));
    return assignToolNames(
      operations.map((operation) => ({ operation, kind: operation.path.endsWith("}") ? "get" : "list" })),
      operations,
    );
  };
  fc.assert(
    fc.property(fc.uniqueArray(pathArbitrary, { maxLength: 25 }), (paths) => {
      const names = getToolNames(paths);
      for (const name of names) expect(name).toMatch(/^(?!sql\.|vitrine\.)(?=.{3,48}$)[a-z][a-zA-Z\d]*\.[a-zA-Z\d]+$/);
      expect(new Set(names.map((name) => name.toLowerCase())).size).toBe(paths.length);
      expect(getToolNames(paths.toReversed()).toReversed()).toEqual(names);
    }),
    { seed: 1, numRuns: 400 },
  );
});
