import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import { loadTestCatalog } from "../../support/catalog.ts";

/** Returns the input schema properties that `parameters` produce. */
async function getArgumentSchemas(...parameters) {
  const { endpoints } = await loadTestCatalog(buildSpec({ "/invoices/{id}": { parameters } }));
  const { _rows, _cursor, _fields, id: _, ...properties } = endpoints[0].inputSchema.properties;
  return properties;
}

test.each([
  [
    ["date[after]", "$filter", "Booked<", "Booked>="],
    ["date_after", "filter", "Booked_lt", "Booked_gte"],
  ],
  [
    ["status", "status[]", "2fa", "płatność", "id"],
    ["status", "status_list", "_2fa", "platnosc", "id_query"],
  ],
  [
    ["_rows", "_fields", "_cursor", "api_cursor"],
    ["api_rows", "api_fields", "api_cursor_2", "api_cursor"],
  ],
  [
    ["__proto__", "constructor", "toString"],
    ["__proto___", "constructor_", "toString_"],
  ],
])("exposes the parameters %j as %j", async (wireNames, expectedNames) => {
  expect(Object.keys(await getArgumentSchemas(...wireNames.map((name) => buildQueryParameter(name))))).toEqual(
    expectedNames,
  );
});

test.each([
  [
    { type: "integer", minimum: 0, exclusiveMinimum: true, nullable: true },
    { type: ["integer", "null"], exclusiveMinimum: 0 },
  ],
  [{ type: "array" }, { type: "array", items: {} }],
  [{ prefixItems: [{ type: "number" }] }, { type: "array", items: { type: "number" } }],
  [
    { type: "string", enum: [100, 200, null], default: 100 },
    { type: ["string", "null"], enum: ["100", "200", null], default: "100" },
  ],
  [{ type: "integer", enum: [1, 2 ** 60], default: 2 ** 60 }, { type: "integer" }],
  [{ anyOf: [{ type: "Long" }, { type: "null" }] }, { type: ["integer", "null"] }],
  [{ type: "string", pattern: "(" }, { type: "string" }],
  [{ type: "string", pattern: "^(a+)+$" }, { type: "string" }],
  [
    { type: "string", pattern: "^[A-Z]+-\\d+$" },
    { type: "string", pattern: "^[A-Z]+-\\d+$" },
  ],
])("converts the schema %j to %j", async (parameterSchema, expectedSchema) => {
  expect(await getArgumentSchemas(buildQueryParameter("a", parameterSchema))).toEqual({ a: expectedSchema });
});
