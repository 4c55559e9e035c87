import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../support/api.ts";
import { loadTestCatalog } from "../support/catalog.ts";
import { startProxy } from "../support/vitrine.ts";
import { INVOICE_REF, SPEC } from "./invoice-spec.ts";

test("lists and sends a default argument, and a tool's default overrides its namespace's", async () => {
  const namespaces = {
    invoices: { defaults: { year: 2026, "date[after]": "2026-01-01" } },
    "invoices.list": { defaults: { date_after: "2026-02-01" } },
  };
  const { api, call, listTools } = await startProxy(SPEC, () => [], { namespaces });
  const { inputSchema } = (await listTools()).find(({ name }) => name === "invoices.list");
  expect([inputSchema.required, inputSchema.properties.year.default]).toEqual([undefined, 2026]);
  await call("invoices.list");
  expect(Object.fromEntries(api.requests[0].query)).toEqual({ year: "2026", "date[after]": "2026-02-01" });
});

test("GET /mcp/openapi.json returns only the exposed operations, as OpenAPI 3.1", async () => {
  const { url } = await startProxy(SPEC, () => [], { tools: { exclude: ["salaries.*"] } });
  const text = await (await fetch(`${url}/mcp/openapi.json`, { headers: { authorization: "Bearer a" } })).text();
  expect(text).not.toMatch(/salar|tokens|internal/i);
  const subsetSpec = JSON.parse(text);
  expect(subsetSpec.components.schemas).toEqual({
    Invoice: {
      type: "object",
      properties: { parent: INVOICE_REF, net: { type: ["number", "null"], exclusiveMinimum: 0 } },
    },
  });
  expect((await loadTestCatalog(subsetSpec)).endpoints.map(({ name }) => name)).toEqual([
    "invoices.list",
    "invoices.get",
    "invoices.pdf",
  ]);
});

test("supplies required pagination parameters, and a configured default overrides them", async () => {
  const parameters = [
    buildQueryParameter("page", { type: "integer", minimum: 1 }, { required: true }),
    buildQueryParameter("limit", "integer", { required: true }),
  ];
  const namespaces = { invoices: { defaults: { limit: 20 } } };
  const { api, call } = await startProxy(buildSpec({ "/invoices": { parameters } }), () => [], { namespaces });
  await call("invoices.list");
  expect(Object.fromEntries(api.requests[0].query)).toEqual({ page: "1", limit: "20" });
});
