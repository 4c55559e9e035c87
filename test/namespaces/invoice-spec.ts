/** The spec that the unit and integration tests of overrides share. */
import { buildQueryParameter, buildSpec } from "../support/api.ts";

export const INVOICE_REF = { $ref: "#/components/schemas/Invoice" };

export const OPERATIONS = {
  "/invoices": {
    parameters: [buildQueryParameter("year", "integer", { required: true }), buildQueryParameter("date[after]")],
  },
  "/invoices/{id}": { schema: INVOICE_REF },
  "/invoices/{id}/pdf": { mediaType: "application/pdf" },
  "/salaries": { schema: { $ref: "#/components/schemas/Salary" } },
  "/tokens": {},
};

const schemas = {
  Invoice: {
    properties: { parent: INVOICE_REF, net: { type: "number", nullable: true, minimum: 0, exclusiveMinimum: true } },
  },
  Salary: { type: "array" },
};

export const SPEC = buildSpec(OPERATIONS, {
  servers: [{ url: "https://internal.example.com" }],
  components: { schemas },
});
