/** An API with django-filter's parameters, a `get` operation and a sub-collection. */
import { buildQueryParameter, sendJson } from "./api.ts";
import {
  buildArraySchema,
  buildNumberedRows,
  buildObjectSchema,
  DATE_SCHEMA,
  DATE_TIME_SCHEMA,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
} from "./sql.ts";

export const INVOICE_COUNT = 120;
const PAGE_SIZE = 20;
const HOUR_MS = 3_600_000;
/** The API compares dates in UTC-11, which is a day away from the time zones of the tests. */
const API_OFFSET_MS = -11 * HOUR_MS;

export const formatDay = (epochMs) => new Date(epochMs).toISOString().slice(0, 10);

export const buildInvoices = () =>
  buildNumberedRows(INVOICE_COUNT, (id) => {
    const epochMs = Date.UTC(2025, 11, 15, 0, 30) + id * 11 * HOUR_MS;
    const status = ["open", "paid", "void"][id % 3];
    return { status, total: id * 2.5, issued_on: formatDay(epochMs), paid_at: new Date(epochMs).toISOString() };
  });

const getPaidTime = (row) => Date.parse(row.paid_at) + API_OFFSET_MS;
const FILTERS = {
  status: (row, value) => row.status === value,
  status__in: (row, value) => value.split(",").includes(row.status),
  total__gte: (row, value) => row.total >= Number(value),
  issued_on_after: (row, value) => row.issued_on > value,
  issued_on_before: (row, value) => row.issued_on < value,
  paid_at__gte: (row, value) => getPaidTime(row) >= Date.parse(value),
  paid_at__lte: (row, value) => getPaidTime(row) <= Date.parse(value),
};

const INVOICE_SCHEMA = buildObjectSchema({
  id: INTEGER_SCHEMA,
  status: STRING_SCHEMA,
  total: NUMBER_SCHEMA,
  issued_on: DATE_SCHEMA,
  paid_at: DATE_TIME_SCHEMA,
});
const ID_PARAMETER = { name: "id", in: "path", required: true, schema: INTEGER_SCHEMA };
const buildPageSchema = (rowSchema) => buildObjectSchema({ total: INTEGER_SCHEMA, data: buildArraySchema(rowSchema) });
const OPERATIONS = {
  "/invoices": {
    parameters: [
      buildQueryParameter("page", { type: "integer", default: 1 }),
      buildQueryParameter("per_page", { type: "integer", maximum: PAGE_SIZE }),
      ...Object.keys(FILTERS).map((name) => buildQueryParameter(name)),
    ],
    schema: buildPageSchema(INVOICE_SCHEMA),
  },
  "/invoices/{id}": { parameters: [ID_PARAMETER], schema: INVOICE_SCHEMA },
  "/invoices/{id}/notes": {
    parameters: [ID_PARAMETER],
    schema: buildPageSchema(buildObjectSchema({ id: INTEGER_SCHEMA, text: STRING_SCHEMA })),
  },
};

/**
 * Starts a server in front of that API. A test may change `state.rows`, and `state.getRecord`, which by default returns
 * the row with a further field. `runCounted` runs a fresh query, and returns its result and the API's requests.
 */
export async function startBillingProxy(settings = {}) {
  const state = {
    rows: buildInvoices(),
    getRecord: (id) => state.rows.filter((row) => row.id === id).map((row) => ({ ...row, memo: `Memo ${id}` }))[0],
  };
  const vitrine = await startSqlProxy(
    OPERATIONS,
    ({ path, query }, response) => {
      const [, , idText, subPath] = path.split("/");
      const id = Number(idText);
      if (subPath) {
        const data = buildNumberedRows(id % 3, (index) => ({ id: id * 10 + index, text: `Note ${index}` }));
        return { total: data.length, data };
      }
      if (idText) return state.getRecord(id) ?? sendJson(response, {}, 404);
      const rows = state.rows.filter((row) => [...query].every(([name, value]) => FILTERS[name]?.(row, value) ?? true));
      const pageSize = Number(query.get("per_page") ?? PAGE_SIZE);
      const offset = (Number(query.get("page") ?? 1) - 1) * pageSize;
      return { total: rows.length, data: rows.slice(offset, offset + pageSize) };
    },
    settings,
  );

  async function runCounted(sql, extraArgs = { fresh: true }, options = {}) {
    const initialCount = vitrine.api.requests.length;
    const { data } = await vitrine.runSql(sql, extraArgs, options);
    return { ...data, urls: vitrine.api.requests.slice(initialCount).map(({ url }) => decodeURIComponent(url)) };
  }

  return { ...vitrine, state, runCounted };
}
