import { expect, test } from "vitest";
import { getToolNamesByPath, loadTestCatalog } from "../support/catalog.ts";
import { OPERATIONS, SPEC } from "./invoice-spec.ts";

test.each([
  [{ tools: { include: ["invoices_get", "sql.*"] } }, ["invoices.get"]],
  [{ tools: { exclude: ["invoices.*"] } }, ["salaries.list"]],
  [{ tools: { allow: ["/tokens"], exclude: ["invoices.*"] } }, ["salaries.list", "tokens.list"]],
  [{ namespaces: { salaries: { name: "pay" } }, tools: { include: ["pay.*"] } }, ["pay.list"]],
])("the settings %j expose %j", async (settings, expectedNames) => {
  expect(Object.values(await getToolNamesByPath(OPERATIONS, settings))).toEqual(expectedNames);
});

test("adding a path to tools.allow renames no other tool", async () => {
  const operations = { "/v1/jobs": {}, "/v2/jobs": { summary: "Start the jobs" } };
  expect(await getToolNamesByPath(operations, { tools: { allow: ["/v2/jobs"] } })).toEqual({
    "/v1/jobs": "jobs.list",
    "/v2/jobs": "jobs.listV2",
  });
});

test.each([
  [{ tools: { exclude: ["salary.*"] } }, "unmatchedSetting", /^tools\.exclude: "salary\.\*".*"salaries\.\*"/],
  [{ tools: { allow: ["/token"] } }, "unmatchedSetting", /^tools\.allow: .*\/token\b.*"\/tokens"/],
  [{ namespaces: { invoice: {} } }, "unmatchedSetting", /^namespaces\.invoice: .*"invoices"/],
  [{ namespaces: { salaries: { name: "SQL" } } }, "invalidSetting", /^namespaces\.salaries\.name: "SQL"/],
  [{ namespaces: { salaries: { name: "Invoices" } } }, "invalidSetting", /^namespaces\.\w+\.name: .*"Invoices\.list"/],
  [
    { namespaces: { invoices: { defaults: { yaer: 1 } } } },
    "unmatchedSetting",
    /^namespaces\.invoices\.defaults: .*"yaer".*"year"/,
  ],
  [
    { namespaces: { invoices: { defaults: { year: "soon" } } } },
    "invalidSetting",
    /^namespaces\.invoices\.defaults: .*"year".*integer/,
  ],
  [{ namespaces: { invoices: { paging: { parameter: "p" } } } }, "invalidSetting", /paging\.style/],
])("rejects the settings %j with %s", async (settings, code, messagePattern) => {
  await expect(loadTestCatalog(SPEC, settings)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(messagePattern),
  });
});

test("paging.rows on a namespace does not turn its PDF tool into a list", async () => {
  const { endpoints } = await loadTestCatalog(SPEC, { namespaces: { invoices: { paging: { rows: "data" } } } });
  expect(endpoints.find(({ name }) => name === "invoices.pdf").kind).toBe("other");
});
