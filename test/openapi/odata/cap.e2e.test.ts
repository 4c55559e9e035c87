import { fork } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startVitrine } from "../../support/vitrine.ts";

let capProcess, serviceRoot, openApiSpec;

beforeAll(async () => {
  capProcess = fork(new URL("cap-server.mjs", import.meta.url), {
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  const stderrChunks = [];
  capProcess.stderr.on("data", (chunk) => stderrChunks.push(chunk));
  const [readyMessage] = await Promise.race([once(capProcess, "message"), once(capProcess, "exit")]);
  if (!readyMessage?.port) throw new Error(`CAP did not start: ${stderrChunks.join("")}`);
  serviceRoot = `http://127.0.0.1:${readyMessage.port}/odata/v4/books`;
  openApiSpec = readyMessage.openapi;
});
afterAll(() => capProcess.kill());

async function sendMessage(message) {
  capProcess.send(message);
  return (await once(capProcess, "message"))[0];
}
const queryDatabase = (sql) => sendMessage({ sql });
/** Returns the URLs that CAP has received since the previous call. */
const takeRequestUrls = () => sendMessage({});
const getQueryOption = (url, name) => new URL(url, serviceRoot).searchParams.get(name);

describe.each(["its OpenAPI output", "$metadata"])("SAP CAP, from %s", (specSource) => {
  async function startCapProxy(settings) {
    // With `$metadata`, the service root is derived from the spec URL.
    const vitrine = await startVitrine(
      specSource === "$metadata"
        ? { ...settings, spec: `${serviceRoot}/$metadata`, upstream: { url: new URL(serviceRoot).origin } }
        : { ...settings, spec: openApiSpec, upstream: { url: serviceRoot } },
    );
    await takeRequestUrls();
    return vitrine;
  }

  test.each([undefined, 100, 5000])("returns every page of a filtered list with _rows %s", async (_rows) => {
    const { call } = await startCapProxy();
    const numbers = [];
    let page = (
      await call("orders.list", { filter: "currency eq 'EUR' and amount gt 100", _fields: ["number"], _rows })
    ).data;
    for (; ; page = (await call("orders.list", { _cursor: page.next, _rows })).data) {
      expect(page.note).toBeUndefined();
      numbers.push(...page.items.map(({ number }) => number));
      if (!page.next) break;
    }
    const expectedRows = await queryDatabase(
      "SELECT number FROM Books_Orders WHERE currency = 'EUR' AND amount > 100 ORDER BY ID",
    );
    expect(expectedRows.length).toBeGreaterThan(400);
    expect(numbers).toEqual(expectedRows.map(({ number }) => number));
    expect(page).toMatchObject({ total: expectedRows.length, complete: _rows === 5000 });
    const requestUrls = await takeRequestUrls();
    expect(requestUrls[0]).toContain("$filter=currency%20eq%20%27EUR%27%20and");
    for (const url of requestUrls)
      expect([getQueryOption(url, "$select"), getQueryOption(url, "$orderby")]).toEqual(["ID,number", "ID"]);
  });

  test("continues a list after $top is exhausted, although CAP sends no next link", async () => {
    const { call } = await startCapProxy();
    const { data } = await call("orders.list", { _rows: 2000, _fields: ["number"] });
    expect(data).toMatchObject({ total: 1234, complete: true });
    expect(new Set(data.items.map(({ number }) => number)).size).toBe(1234);
  });

  test.each(["O'Brien", "Müller & Söhne, 50% (Köln)", "A/B Trading", "'Quoted'"])(
    "fetches a record by the string key %s",
    async (name) => {
      const { call } = await startCapProxy();
      expect((await call("customers.get", { name })).data).toMatchObject({ name });
    },
  );

  test("fetches by composite keys, and by a GUID", async () => {
    const { call } = await startCapProxy();
    const rate = await call("rates.get", { currency: "EUR", day: "2026-01-31", tier: 2 });
    expect(Number(rate.data.rate)).toBe(4.3125);
    expect((await call("discounts.get", { percent: 2.5, since: "2026-01-31T10:00:00Z" })).data.label).toBe("Early");
    const [{ ID }] = await queryDatabase("SELECT ID FROM Books_Orders WHERE number = 7");
    expect((await call("orders.get", { ID, _fields: ["number"] })).data).toEqual({ number: 7 });
  });

  test("a key value cannot break out of its literal", async () => {
    const { call } = await startCapProxy();
    expect((await call("customers.get", { name: "Plain')/orders('x" })).error.data.status).toBe(404);
    await takeRequestUrls();
    expect(await call("rates.get", { currency: "EUR", day: "2026-01-31", tier: "1)/x(" })).toMatchObject({
      errorCode: "invalidArgument",
      text: expect.stringContaining('"tier"'),
    });
    expect(await takeRequestUrls()).toEqual([]);
  });

  test("does not override the caller's $select and $orderby", async () => {
    const { call } = await startCapProxy();
    const args = { select: "number,day", orderby: "number desc", top: 2, _fields: ["number"] };
    expect((await call("orders.list", args)).data.items).toEqual([{ number: 1233 }, { number: 1232 }]);
    const [url] = await takeRequestUrls();
    expect(new URL(url, serviceRoot).searchParams.getAll("$select")).toEqual(["number,day"]);
    expect(new URL(url, serviceRoot).searchParams.getAll("$orderby")).toEqual(["number desc"]);
  });

  test("rejects a misspelled field and suggests the closest name", async () => {
    const { call } = await startCapProxy();
    expect(await call("orders.list", { _fields: ["amont"] })).toMatchObject({
      errorCode: "unknownField",
      text: expect.stringMatching(/"amont".*amount/),
    });
  });

  test("requires expand for a field of a related record", async () => {
    const { call } = await startCapProxy();
    const args = { filter: "number eq 5", _fields: ["customer.city"] };
    expect(await call("orders.list", args)).toMatchObject({
      errorCode: "unknownField",
      text: expect.stringMatching(/expand.*"customer"/),
    });
    const { items } = (await call("orders.list", { ...args, expand: "customer" })).data;
    expect(items).toEqual([{ customer: { city: "City 0" } }]);
  });

  test("rejects an expand or filter that names an excluded entity set", async () => {
    const { call } = await startCapProxy({ tools: { exclude: ["*customer*"] } });
    for (const args of [{ expand: "customer" }, { filter: "customer/city eq 'City 0'" }])
      expect((await call("orders.list", args)).error?.code).toBe(-32003);
    expect((await call("orders.list", { filter: "number eq 5" })).data.items).toHaveLength(1);
  });

  test("returns a singleton as a record although it contains an array", async () => {
    const { call } = await startCapProxy();
    expect((await call("company.get")).data).toMatchObject({ name: "Harbour Light", lines: ["Quay 1", "Gdynia"] });
  });

  test("returns CAP's error message for an invalid filter", async () => {
    const { call } = await startCapProxy();
    expect(await call("orders.list", { filter: "amont gt 1" })).toMatchObject({
      errorCode: "upstreamError",
      text: expect.stringMatching(/400.*"amont" does not exist/),
    });
  });

  test("an SQL sum matches the database, and its predicates are pushed down to $filter", async () => {
    const { call } = await startCapProxy();
    const where = "currency = 'EUR' AND day >= '2026-04-01' AND customer_name = 'O''Brien'";
    const { rows, sources } = (
      await call("sql.query", { sql: `SELECT count(*), sum(amount) FROM orders WHERE ${where}` })
    ).data;
    const [expected] = await queryDatabase(
      `SELECT count(*) AS count, sum(CAST(round(amount * 100) AS INTEGER)) AS cents FROM Books_Orders WHERE ${where}`,
    );
    expect(expected.count).toBeGreaterThan(50);
    expect(rows[0][0]).toBe(expected.count);
    expect(rows[0][1]).toMatch(new RegExp(`^${String(expected.cents).replace(/\d\d$/, "\\.$&")}0*$`));
    expect(sources[0].rows).toBeLessThan(1234 / 3);
    const url = (await takeRequestUrls()).at(-1);
    expect(getQueryOption(url, "$filter")).toMatch(/currency eq 'EUR'/);
    expect(getQueryOption(url, "$filter")).toMatch(/customer_name eq 'O''Brien'/);
    expect(getQueryOption(url, "$select").split(",").sort()).toEqual([
      "ID",
      "amount",
      "currency",
      "customer_name",
      "day",
    ]);
  });

  test("SQL has no table or column for a navigation property", async () => {
    const { call } = await startCapProxy();
    const { tables } = (await call("sql.schema", { table: "customers" })).data;
    expect(tables.map(({ name, columns }) => [name, Object.keys(columns)])).toEqual([["customers", ["name", "city"]]]);
  });

  test("an SQL sum over all pages matches the database", async () => {
    const { call } = await startCapProxy();
    const { rows } = (
      await call("sql.query", {
        sql: "SELECT count(*), (sum(amount) * 100)::BIGINT FROM orders",
        allow: ["mixedCurrencies"],
      })
    ).data;
    const [expected] = await queryDatabase(
      "SELECT sum(CAST(round(amount * 100) AS INTEGER)) AS cents FROM Books_Orders",
    );
    expect(rows).toEqual([[1234, expected.cents]]);
  });
});
