import { describe, expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import { ID_PARAMETER } from "../../support/invoice-api.ts";
import { startProxy } from "../../support/vitrine.ts";

const buildSchemaRef = (name) => ({ $ref: `#/components/schemas/${name}` });
const buildListOperation = (name) => ({ schema: { type: "array", items: buildSchemaRef(name) } });
const buildRecordSchema = (properties) => ({ type: "object", properties: { id: { type: "integer" }, ...properties } });
const EXPANSION_PARAMETERS = ["expand", "$expand", "$filter", "include"].map((name) => buildQueryParameter(name));

const SPEC = buildSpec(
  {
    "/orders/{id}": { parameters: [ID_PARAMETER, ...EXPANSION_PARAMETERS], schema: buildSchemaRef("Order") },
    "/orders/{id}/pdf": { parameters: [ID_PARAMETER], mediaType: "application/pdf" },
    "/clients": buildListOperation("Client"),
    "/clients/{id}": { parameters: [ID_PARAMETER], schema: buildSchemaRef("Client") },
    "/employees": buildListOperation("Employee"),
    "/employees/{id}": { parameters: [ID_PARAMETER], schema: buildSchemaRef("Employee") },
    "/employees/{id}/clients": { parameters: [ID_PARAMETER], ...buildListOperation("Client") },
  },
  {
    components: {
      schemas: {
        Order: buildRecordSchema({ soldTo: buildSchemaRef("Client"), soldBy: buildSchemaRef("Employee") }),
        Client: buildRecordSchema({ advisor: buildSchemaRef("Employee") }),
        Employee: buildRecordSchema({ salary: { type: "number" } }),
      },
    },
  },
);

/** Calls `orders.get` with each of `cases`, and returns the rejected ones. Asserts that all others reached the API. */
async function findRejectedCases(tools, cases) {
  const { call, api } = await startProxy(SPEC, () => ({ id: 1 }), { tools });
  const rejectedCases = [];
  for (const args of cases) {
    const { error, errorCode, failed } = await call("orders.get", { id: "1", ...args });
    if (!failed) continue;
    expect(error).toMatchObject({ code: -32003, message: expect.stringContaining("tools.exclude") });
    expect(errorCode).toBe("expansionDenied");
    rejectedCases.push(args);
  }
  expect(api.requests).toHaveLength(cases.length - rejectedCases.length);
  return rejectedCases;
}

const EMPLOYEE_EXPANSIONS = [
  { expand: "employee" },
  { expand: "soldBy" },
  { expand: "soldTo.advisor" },
  { $expand: "SoldTo($expand=Advisor)" },
  { $filter: "SoldBy/salary gt 5000" },
  { include: "employees" },
  { expand: "*" },
  { expand: "owner" },
];
const OTHER_EXPANSIONS = [{}, { expand: "soldTo" }, { include: "clients" }, { $filter: "SoldTo/id gt 1.5" }];

test.each([{ exclude: ["employees.*"] }, { include: ["orders.*", "clients.*"] }, { exclude: ["employees.list"] }])(
  "records excluded by %j cannot be expanded through another tool",
  async (tools) => {
    expect(await findRejectedCases(tools, [...EMPLOYEE_EXPANSIONS, ...OTHER_EXPANSIONS])).toEqual(EMPLOYEE_EXPANSIONS);
  },
);

test.each(["sql.*", "employees.clients", "employees.get"])("excluding %s restricts no expansion", async (pattern) => {
  expect(await findRejectedCases({ exclude: [pattern] }, [...EMPLOYEE_EXPANSIONS, ...OTHER_EXPANSIONS])).toEqual([]);
});

test("excluding a file tool rejects only its own name and the wildcard", async () => {
  const forbiddenCases = [{ expand: "pdf" }, { expand: "*" }];
  expect(
    await findRejectedCases({ exclude: ["orders.pdf"] }, [...forbiddenCases, { expand: "owner" }, ...OTHER_EXPANSIONS]),
  ).toEqual(forbiddenCases);
});

describe("with default settings", () => {
  const parameters = [
    ID_PARAMETER,
    ...EXPANSION_PARAMETERS,
    ...["depth", "includeTokens", "includeArchived"].map((name) => buildQueryParameter(name)),
  ];
  const spec = buildSpec(
    {
      "/orders/{id}": { parameters, schema: buildSchemaRef("Order") },
      "/orders/{id}/send": { parameters: [ID_PARAMETER] },
      "/users/{id}": { parameters, schema: buildSchemaRef("User") },
      "/teams/{id}": { parameters, schema: buildRecordSchema({}) },
      "/teams/{team}/tokens": { parameters: [{ ...ID_PARAMETER, name: "team" }] },
      "/api-keys": buildListOperation("Key"),
      "/api-keys/{id}/usage": { parameters: [ID_PARAMETER] },
      "/auth/session": { schema: buildSchemaRef("User") },
      "/payslips": buildListOperation("Payslip"),
    },
    {
      components: {
        schemas: {
          Order: buildRecordSchema({ soldBy: buildSchemaRef("User") }),
          User: buildRecordSchema({
            grants: { type: "array", items: buildSchemaRef("Key") },
            lastPay: buildSchemaRef("Payslip"),
          }),
          Key: buildRecordSchema({ value: { type: "string" } }),
          Payslip: buildRecordSchema({ net: { type: "number" } }),
        },
      },
    },
  );
  spec.paths["/payslips"].get["x-mcp"] = false;

  test.each([
    ["users", { expand: "api_keys" }, "/api-keys"],
    ["users", { $expand: "Grants" }, "/api-keys"],
    ["users", { $filter: "Grants/any(g: startswith(g/value,'a'))" }, "/api-keys"],
    ["users", { expand: "*" }, "/api-keys"],
    ["users", { include: "lastPay" }, "/payslips"],
    ["orders", { expand: "soldBy.grants" }, "/api-keys"],
    ["orders", { $expand: "SoldBy($expand=*)" }, "/api-keys"],
    ["orders", { depth: "2" }, "/api-keys"],
    ["teams", { includeTokens: "true" }, "/teams/{team}/tokens"],
    ["teams", { expand: "all" }, "/teams/{team}/tokens"],
  ])("rejects %s.get with %j, since %s is withheld", async (namespace, args, path) => {
    const { call, api } = await startProxy(spec, () => ({ id: 1 }));
    const { error, errorCode } = await call(`${namespace}.get`, { id: "1", ...args });
    expect(error).toMatchObject({ code: -32003, message: expect.stringContaining(`GET ${path},`) });
    expect(errorCode).toBe("expansionDenied");
    expect(api.requests).toEqual([]);
  });

  test("allows an expansion that leads to no credential and no operation with x-mcp: false", async () => {
    const { call, api } = await startProxy(spec, () => ({ id: 1 }));
    const allowedCases = ["soldBy", "owner", "send", "usage", "*"].map((expand) => ({ expand }));
    allowedCases.push({ depth: "1" }, { includeArchived: "true" }, { includeTokens: "false" });
    for (const args of allowedCases) await call("orders.get", { id: "1", ...args });
    expect(api.requests).toHaveLength(allowedCases.length);
  });

  test("tools.allow permits expanding to the operation's records", async () => {
    const tools = { allow: ["/api-keys", "/payslips"] };
    const { call, api } = await startProxy(spec, () => ({ id: 1 }), { tools });
    await call("users.get", { id: "1", expand: "grants,apiKeys,lastPay" });
    expect(api.requests).toHaveLength(1);
  });
});
