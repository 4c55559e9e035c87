import { afterAll, expect, test } from "vitest";
import { startSampleApi } from "../../src/demo/sample-api.ts";

const api = await startSampleApi({ invoiceCount: 250 });
afterAll(() => api.close());

async function sendRequest(path, { token = "demo", method } = {}) {
  const response = await fetch(api.url + path, { method, headers: token ? { authorization: `Bearer ${token}` } : {} });
  return { status: response.status, contentType: response.headers.get("content-type"), body: await response.json() };
}

const fetchRows = async (path) => (await sendRequest(path)).body["hydra:member"];

test.each([
  ["demo", "controller"],
  ["demo-clerk", "clerk"],
])("/me returns the user of the token %s", async (token, role) => {
  expect((await sendRequest("/me", { token })).body).toMatchObject({
    id: token,
    organization: "sample-company",
    roles: [role],
  });
});

test.each([
  [401, "/invoices", { token: null }],
  [401, "/invoices", { token: "other" }],
  [405, "/invoices", { method: "POST" }],
  [404, "/invoices/0"],
  [404, "/invoices/abc"],
  [404, "/contracts/999/payment-schedule-lines"],
  [404, "/nothing"],
  [400, "/invoices?page=0"],
  [400, "/invoices?itemsPerPage=-1"],
  [400, "/invoices?page=99999999999999999999"],
])("responds with a %i problem document to %s %j", async (status, path, options) => {
  expect(await sendRequest(path, options)).toMatchObject({
    status,
    contentType: "application/problem+json; charset=utf-8",
    body: { status, detail: expect.any(String) },
  });
});

test("a page has 30 rows by default and at most 100, and its links preserve the query", async () => {
  expect(await fetchRows("/invoices")).toHaveLength(30);
  const { body, contentType } = await sendRequest("/invoices?itemsPerPage=500&page=2");
  expect(contentType).toMatch(/^application\/ld\+json/);
  expect(body["hydra:member"]).toHaveLength(100);
  expect(body["hydra:view"]["hydra:next"]).toBe("/invoices?itemsPerPage=500&page=3");
  expect((await sendRequest(body["hydra:view"]["hydra:last"])).body["hydra:view"]).not.toHaveProperty("hydra:next");
  expect((await sendRequest("/tax-groups")).body).not.toHaveProperty("hydra:view");
});

test.each(["issueDate[after]=soon", "amount[gt]=x", "exists[parent]=maybe", "order[id]=up", "colour=red"])(
  "ignores the invalid filter %s, as API Platform does",
  async (query) => expect((await sendRequest(`/invoices?${query}`)).body["hydra:totalItems"]).toBe(250),
);

test("a date bound on a timestamp field means midnight in Warsaw", async () => {
  const [firstRow] = await fetchRows("/transactions?bookedAt[after]=2026-04-01");
  expect(firstRow.bookedAt).toMatch(/^2026-04-01T00:..:00\+02:00$/);
});

test("combines filters, and gives the first order parameter precedence", async () => {
  const expectedRows = api.dataset.invoices
    .filter(({ status, amount }) => status === "issued" && amount >= 5000)
    .sort((left, right) => right.dueDate.localeCompare(left.dueDate) || left.amount - right.amount);
  const query = "status=issued&amount[gte]=5000&order[dueDate]=desc&order[amount]=asc&page=2";
  expect(await fetchRows(`/invoices?${query}`)).toEqual(expectedRows.slice(30, 60));
});

test("with a quota, reports it in headers and responds with 429 above it", async ({ onTestFinished }) => {
  const limitedApi = await startSampleApi({ invoiceCount: 10, requestsPerMinute: 1 });
  onTestFinished(() => limitedApi.close());
  const fetchUser = (token) => fetch(`${limitedApi.url}/me`, { headers: { authorization: `Bearer ${token}` } });
  const responses = [await fetchUser("demo"), await fetchUser("demo"), await fetchUser("demo-clerk")];
  expect(responses.map(({ status }) => status)).toEqual([200, 429, 200]);
  expect(responses[0].headers.get("ratelimit-remaining")).toBe("0");
  expect(Number(responses[1].headers.get("retry-after"))).toBeGreaterThan(0);
});
