/** An API whose rows change between queries, on a clock that the test controls. */
import { buildQueryParameter, buildSpec, sendJson, startApi } from "./api.ts";
import { buildArraySchema, buildObjectSchema, DATE_TIME_SCHEMA, INTEGER_SCHEMA, STRING_SCHEMA } from "./sql.ts";

export const PAGE_SIZE = 10;
export const HOUR_MS = 3_600_000;

/** Builds a spec with the list `/invoices`, which has `parameters` and the further row `fields`. */
export function buildInvoiceSpec(
  parameters = [buildQueryParameter("updated_since", DATE_TIME_SCHEMA)],
  fields = { updated_at: DATE_TIME_SCHEMA },
  otherOperations = {},
) {
  const rowSchema = buildObjectSchema({ id: INTEGER_SCHEMA, status: STRING_SCHEMA, cents: INTEGER_SCHEMA, ...fields });
  return buildSpec({
    "/invoices": {
      parameters: [
        buildQueryParameter("page", { type: "integer", default: 1 }),
        buildQueryParameter("per_page", { type: "integer", maximum: PAGE_SIZE }),
        ...parameters,
      ],
      schema: buildObjectSchema({ data: buildArraySchema(rowSchema) }),
    },
    ...otherOperations,
  });
}

/**
 * Starts the API with `rowCount` invoices that were last changed several days ago. The returned object is its state, and
 * `overrides` replace its properties. A row's `changedAt` is sent as `updated_at`.
 */
export async function startChangingApi(rowCount, overrides = {}) {
  const state = {
    /** The API's clock minus the local clock. */
    clockOffsetMs: 0,
    hasTotal: true,
    lastId: rowCount,
    rows: Array.from({ length: rowCount }, (_, index) => ({
      id: index + 1,
      status: index % 2 ? "paid" : "open",
      cents: 100,
      changedAt: Date.now() - 168 * HOUR_MS + index * HOUR_MS,
    })),
    getTime: () => Date.now() + state.clockOffsetMs,
    edit: (id, fields) =>
      Object.assign(
        state.rows.find((row) => row.id === id),
        { changedAt: state.getTime(), ...fields },
      ),
    insert: (fields) =>
      state.rows.push({ id: ++state.lastId, status: "open", cents: 7, changedAt: state.getTime(), ...fields }),
    remove: (id) =>
      state.rows.splice(
        state.rows.findIndex((row) => row.id === id),
        1,
      ),
    parseSince: ({ query }) => Date.parse(query.get("updated_since")),
    isListed: (row, { query }) => !query.has("status") || query.get("status") === row.status,
    formatRow: ({ changedAt, ...row }) => ({ ...row, updated_at: new Date(changedAt).toISOString() }),
    /** Runs before each response. If it returns a value, that is the response. */
    intercept: () => undefined,
    ...overrides,
  };
  const api = await startApi((request, response) => {
    response.setHeader("date", new Date(state.getTime()).toUTCString());
    const interceptedValue = state.intercept(request, response);
    if (interceptedValue !== undefined || response.headersSent) return interceptedValue;
    const since = state.parseSince(request);
    const rows = state.rows.filter((row) => state.isListed(row, request) && !(row.changedAt < since));
    const pageSize = Math.min(PAGE_SIZE, Number(request.query.get("per_page") ?? PAGE_SIZE));
    const endIndex = Number(request.query.get("page") ?? 1) * pageSize;
    const data = rows.slice(endIndex - pageSize, endIndex).map((row) => state.formatRow(row, request));
    sendJson(response, {
      total_count: state.hasTotal ? rows.length : undefined,
      has_more: endIndex < rows.length,
      data,
    });
  });
  return Object.assign(state, { url: api.url, requests: api.requests });
}
