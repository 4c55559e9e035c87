import { buildQueryParameter, buildSpec, startApi } from "./api.ts";

const INVOICE_SCHEMA = {
  type: "object",
  properties: { id: { type: "integer" }, company: { type: "string" }, amount: { type: "integer" } },
};
const INVOICE_PAGE_SCHEMA = {
  type: "object",
  properties: { total: { type: "integer" }, data: { type: "array", items: INVOICE_SCHEMA } },
};

export const INVOICE_LIST_OPERATION = {
  schema: INVOICE_PAGE_SCHEMA,
  parameters: [buildQueryParameter("page", "integer")],
};
export const COMPANY_API_SPEC = buildSpec({
  "/invoices": INVOICE_LIST_OPERATION,
  "/invoices/{id}": {
    schema: INVOICE_SCHEMA,
    parameters: [{ name: "id", in: "path", required: true, schema: { type: "integer" } }],
  },
});

/** Serves four invoices, two per page. Each has `amount`, and the `company` that `getCompany(request)` returns. */
export function createCompanyApiHandler(getCompany = () => "any", amount = 1) {
  return (request) => {
    const buildInvoice = (id) => ({ id, company: getCompany(request), amount });
    const id = /\/(\d+)$/.exec(request.path)?.[1];
    if (id) return buildInvoice(Number(id));
    const firstId = Number(request.query.get("page") ?? 1) * 2 - 1;
    return { total: 4, data: firstId > 4 ? [] : [buildInvoice(firstId), buildInvoice(firstId + 1)] };
  };
}

export function startCompanyApi(company, amount) {
  return startApi(createCompanyApiHandler(() => company, amount));
}
