/** An API in the benchmark's own process. It counts its requests, and its rows can be edited between queries. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { writeTempJsonFile } from "./process.ts";

export interface QuotaApiRow {
  id: number;
  status: string;
  cents: number;
  updated_at: string;
}

export interface QuotaApi {
  url: string;
  specPath: string;
  /** Row n has the id n + 1. */
  rows: QuotaApiRow[];
  requestCount: number;
  /** Called before each response, after `requestCount` was incremented. */
  onRequest?(): void;
  close(): void;
}

export const QUOTA_API_PAGE_SIZE = 100;

const INTEGER = { type: "integer" };
const DATE_TIME = { type: "string", format: "date-time" };
const ROW_SCHEMA = {
  type: "object",
  properties: { id: INTEGER, status: { type: "string" }, cents: INTEGER, updated_at: DATE_TIME },
};

function buildOperation(parameters: object[], schema: object): object {
  return {
    get: { parameters, responses: { 200: { description: "OK", content: { "application/json": { schema } } } } },
  };
}

const SPEC = {
  openapi: "3.1.0",
  info: { title: "Ledger", version: "1" },
  paths: {
    "/invoices": buildOperation(
      [
        { name: "page", in: "query", schema: { ...INTEGER, default: 1 } },
        { name: "per_page", in: "query", schema: { ...INTEGER, maximum: QUOTA_API_PAGE_SIZE } },
        { name: "updated_since", in: "query", schema: DATE_TIME },
      ],
      { type: "object", properties: { total: INTEGER, data: { type: "array", items: ROW_SCHEMA } } },
    ),
    "/invoices/{id}": buildOperation([{ name: "id", in: "path", required: true, schema: INTEGER }], ROW_SCHEMA),
  },
};

export async function startQuotaApi(rowCount: number): Promise<QuotaApi> {
  const rows = Array.from({ length: rowCount }, (_, index) => ({
    id: index + 1,
    status: index % 2 ? "paid" : "open",
    cents: index + 1,
    updated_at: new Date(Date.UTC(2025, 0, 1) + index * 10_000).toISOString(),
  }));
  const server = createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
    api.requestCount++;
    api.onRequest?.();
    const body = buildResponseBody(rows, new URL(request.url ?? "", api.url));
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const api: QuotaApi = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    specPath: writeTempJsonFile(SPEC),
    rows,
    requestCount: 0,
    close: () => server.close().closeAllConnections(),
  };
  return api;
}

function buildResponseBody(rows: QuotaApiRow[], { pathname, searchParams }: URL): object | undefined {
  const id = /^\/invoices\/(\d+)$/.exec(pathname)?.[1];
  if (id) return rows[Number(id) - 1];
  const since = searchParams.get("updated_since");
  const sinceText = since && new Date(since).toISOString();
  const matchingRows = sinceText ? rows.filter(({ updated_at }) => updated_at >= sinceText) : rows;
  const pageSize = Math.min(QUOTA_API_PAGE_SIZE, Number(searchParams.get("per_page") ?? QUOTA_API_PAGE_SIZE));
  const offset = (Number(searchParams.get("page") ?? 1) - 1) * pageSize;
  return { total: matchingRows.length, data: matchingRows.slice(offset, offset + pageSize) };
}
