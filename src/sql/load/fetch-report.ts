/** Fetches the rows of a response that is not a plain JSON list: a report, one record, or CSV. */
import { CallError, createBadResponseError } from "../../core/errors.ts";
import type { JsonText } from "../../core/json/json-text.ts";
import { isObject, type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { truncateText } from "../../core/text/words.ts";
import { hasPaginationFields, isRowCountField } from "../../namespaces/pagination/row-array.ts";
import { hasReportedError } from "../../proxy/pagination/envelope.ts";
import { extractResponseFields, type ResponseField } from "../../proxy/pagination/envelope-fields.ts";
import { type FirstPageResponse, fetchFirstPage } from "../../proxy/pagination/first-page.ts";
import { fetchEndpointResponse } from "../../proxy/pagination/page-fetcher.ts";
import { Paginator } from "../../proxy/pagination/paginator.ts";
import { buildFirstPageRequest } from "../../proxy/pagination/paginator-options.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { type DocumentResponseBody, decodeResponseBody } from "../../proxy/response/body.ts";
import { isCsvBody } from "../../proxy/response/text-masking.ts";
import { findKnownRecord } from "../../tools/endpoint/unwrap-record.ts";
import { getChunkBytes, parseChunkRows } from "../chunks.ts";
import { buildCsvRows, type CsvRecord, CsvReportReader } from "../reports/csv-report.ts";
import { assembleRows, convertJsonReport, type ReportTable } from "../reports/json-report.ts";
import { splitTotalRecords } from "../reports/record-lines.ts";
import { declaresCsv, hasReportPath } from "../tables/report-layout.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { createIncompleteTableError } from "./fetch-plan.ts";
import type { FetchedTableRows } from "./snapshot.ts";
import type { TableFetcher } from "./table-fetcher.ts";

export interface ReportRequest {
  source: SqlTableSource;
  request: ApiRequest;
  args: JsonObject;
  fetcher: TableFetcher;
}

const PAGINATOR_OPTIONS = { requestedRowCount: Number.POSITIVE_INFINITY, shouldVerify: true };
/** A report is parsed in the server process, whose other calls wait meanwhile. */
const MAX_REPORT_ROWS = 200_000;

/** Returns all rows of a source with `isReport`, without its totals. Throws if they cannot be shown to be complete. */
export async function fetchReportRows(report: ReportRequest): Promise<FetchedTableRows> {
  if (report.source.endpoint.kind !== "list") return fetchDocumentRows(report);
  return fetchListRows(report).catch((error: unknown) => retryAsDocument(error, report));
}

/** Handles the `error` of a list whose response has no array of rows, because it may be CSV or an undeclared report. */
export function retryAsDocument(error: unknown, report: ReportRequest): Promise<FetchedTableRows> {
  const { isReport, rowSchema, endpoint } = report.source;
  const mayBeDocument = isReport || !rowSchema.fields?.size || declaresCsv(endpoint);
  if (!(error instanceof CallError) || error.code !== "rowsNotFound" || !mayBeDocument) throw error;
  return fetchDocumentRows(report, error);
}

/** `listError` is the error with which the response has already failed as a list. */
async function fetchDocumentRows(report: ReportRequest, listError?: CallError): Promise<FetchedTableRows> {
  const { source, request, fetcher } = report;
  const { apiClient, call } = fetcher;
  const { endpoint } = source;
  const firstRequest = buildFirstPageRequest(request, endpoint.pagination, PAGINATOR_OPTIONS);
  const page =
    fetcher.takePreflightPage(source, firstRequest) ??
    (await fetchFirstPage(firstRequest, request, endpoint.pagination, (pageRequest) =>
      fetchEndpointResponse(apiClient, endpoint, pageRequest, call),
    ));
  const { body, response } = page;
  if (response.status === 202 || response.status === 206)
    throw createIncompleteTableError(
      source,
      `The API answered ${response.status}, so the data is not ready or partial.`,
    );
  if (body.type === "text" || body.type === "file") {
    if (isCsvBody(body)) return fetchCsvRows(report, { ...page, body });
    const reason = `it is ${truncateText(body.mediaType, 80)}, and a table needs JSON or CSV. Call ${endpoint.name} instead.`;
    throw listError ?? createBadResponseError("rowsNotFound", reason);
  }
  if (listError && (body.type !== "json" || !source.isReport || endpoint.pagination.isPaginated)) throw listError;
  if (body.type !== "json") return { chunks: [], rowCount: 0 };
  const table = readJsonRows(body.json, page, report);
  call.memory.release(page.reservedBytes);
  if (table) return createFetchedRows(table, report);
  if (listError) throw listError;
  return fetchListRows(report);
}

/** Returns the rows of the response `json`, or `undefined` if it is a list, which may have further pages. */
function readJsonRows(json: JsonText, page: FirstPageResponse, report: ReportRequest): ReportTable | undefined {
  const { source, args, fetcher } = report;
  const { endpoint } = source;
  const recordSpan = hasReportPath(endpoint) ? undefined : findKnownRecord(json, endpoint, args);
  const document = parseLosslessJson(json.getMaskedBytes(recordSpan ?? json.root));
  if (document === null) return { rows: [] };
  if (!isObject(document)) return undefined;
  if (recordSpan) return { rows: [document] };
  const fields = extractResponseFields(json, page.response.headers, endpoint.pagination);
  if (hasReportedError(json, fields))
    throw createIncompleteTableError(source, `The response reports an error. Call ${endpoint.name} to read it.`);
  // An amount can be named like a row count, and a null link ends a list.
  const paginationFields = fields.filter(({ role, text }) => (role !== "total" || /^\d+$/.test(text)) && text !== "");
  const hasRowArray = fields.some(({ type }) => type === "array");
  const isPaginated = hasPaginationFields(paginationFields) && (hasRowArray || fields.some(({ span }) => !span));
  if (isPaginated) return undefined;
  assertNotTruncated(json, fields, source);
  return convertJsonReport(document, source, fetcher.apiClient.secretNames);
}

/** Throws if the only array among `fields` is shorter than a count beside it, or as long as the default page size. */
function assertNotTruncated(json: JsonText, fields: ResponseField[], source: SqlTableSource): void {
  const [array, secondArray] = fields.filter(({ type, span }) => type === "array" && span && !json.isEmpty(span));
  if (!array?.span || secondArray) return;
  const itemCount = json.getElements(array.span).length;
  const count = fields.find(
    (field) => field.role === "count" || (/count$/i.test(String(field.path.at(-1))) && isRowCountField(field, array)),
  );
  if (count && /^\d+$/.test(count.text) && Number(count.text) > itemCount)
    throw createIncompleteTableError(source, `It has ${itemCount} rows, but ${count.path.join(".")} is ${count.text}.`);
  const { sizeParameter } = source.endpoint.pagination;
  if (
    sizeParameter &&
    [sizeParameter.declaredDefault, sizeParameter.preferredSize, sizeParameter.maxSize].includes(itemCount)
  )
    throw createIncompleteTableError(source, `Its ${itemCount} rows may be limited by "${sizeParameter.name}".`);
}

/** Fetches every page of a report that is a list, and then separates its totals. */
async function fetchListRows(report: ReportRequest): Promise<FetchedTableRows> {
  const { source, request, fetcher } = report;
  const { chunks, rowCount } = await fetcher.fetchRows(source, request, {});
  assertReportSize(source, rowCount);
  const records = chunks.flatMap((chunk) => parseChunkRows(getChunkBytes(chunk)));
  const reportRows = splitTotalRecords(records, source.name);
  if (reportRows.totals.length === 0) return { chunks, rowCount };
  fetcher.countCachedRows(source, -rowCount);
  for (const { bytes } of chunks) fetcher.call.memory.release(bytes.length);
  return createFetchedRows({ rows: assembleRows(reportRows) }, report);
}

async function fetchCsvRows(
  { source, request, fetcher }: ReportRequest,
  page: FirstPageResponse & { body: DocumentResponseBody },
): Promise<FetchedTableRows> {
  const { apiClient, call } = fetcher;
  const firstBody = { ...page.body, bytes: decodeResponseBody(page.response) };
  const reader = new CsvReportReader(firstBody);
  const paginator = new Paginator(apiClient, source.endpoint, request, call, {
    ...PAGINATOR_OPTIONS,
    convertDocument: (body, response) => reader.convertPage({ ...body, bytes: decodeResponseBody(response) }),
  });
  const records: CsvRecord[] = [];
  let pageCount = 0;
  try {
    paginator.setFirstPage(page);
    for (let listPage = await paginator.next(); listPage; listPage = await paginator.next()) {
      const { envelope, rows } = listPage;
      for (const row of rows) records.push(JSON.parse(envelope.json.getUnmaskedJson(row)) as CsvRecord);
      pageCount++;
      assertReportSize(source, records.length);
    }
  } finally {
    paginator.close();
  }
  if (!paginator.isComplete)
    throw createIncompleteTableError(source, paginator.incompleteMessage ?? "The API does not confirm the last page.");
  const fetchedRows =
    pageCount > 1
      ? reader.buildRows(records, source, apiClient.secretNames)
      : buildCsvRows(firstBody.bytes.toString(), source, apiClient.secretNames);
  return reserveRows(fetchedRows, source, fetcher);
}

function createFetchedRows({ rows, columns }: ReportTable, { source, fetcher }: ReportRequest): FetchedTableRows {
  const chunks = [{ bytes: Buffer.from(stringifyLosslessJson(rows)), columns }];
  return reserveRows({ chunks, rowCount: rows.length }, source, fetcher);
}

/** Counts `fetchedRows` against the row and memory limits of the query. */
function reserveRows(fetchedRows: FetchedTableRows, source: SqlTableSource, fetcher: TableFetcher): FetchedTableRows {
  fetcher.countCachedRows(source, fetchedRows.rowCount);
  for (const { bytes } of fetchedRows.chunks) fetcher.call.memory.reserve(bytes.length);
  return fetchedRows;
}

function assertReportSize(source: SqlTableSource, rowCount: number): void {
  if (rowCount > MAX_REPORT_ROWS)
    throw createIncompleteTableError(source, `It has over ${MAX_REPORT_ROWS} rows, which is the limit for a report.`);
}
