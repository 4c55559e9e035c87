import { CallError } from "../../core/errors.ts";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { measureResultText, type ResultLimit } from "../../core/result-limit.ts";
import { ChunkedTextResult, type ToolResult } from "../../core/tool.ts";
import type { ListPage, Paginator } from "../../proxy/pagination/paginator.ts";
import type { PaginationState } from "../../proxy/pagination/state.ts";
import { ListMetadata } from "./list-metadata.ts";
import type { Projection } from "./projection.ts";
import { createRecordTooLargeError } from "./record-result.ts";

export interface ListResultOptions {
  /** The `_rows` argument. If it is absent, one page is returned. */
  requestedRowCount?: number;
  projection?: Projection;
  /** True if the call has a `_cursor`. The result then never contains the complete list. */
  isResumed: boolean;
  /** The API's defaults that omit rows from this list, by argument name. */
  apiDefaults?: JsonObject;
  createCursor(state: PaginationState): string;
}

/** The comma-separated JSON of consecutive rows. */
interface SerializedRows {
  bytes: Buffer;
  rowCount: number;
  /** The size of `bytes`, in the unit of the result limit. */
  characterCount: number;
}

/** The parts of the result, if it ended after the rows in `chunks`. `prefix` is the JSON before the first row. */
interface ListResultSnapshot {
  prefix: string;
  chunks: SerializedRows[];
}

const ROWS_PER_BATCH = 256;
const COMMA = Buffer.from(",");
const RESULT_SUFFIX = Buffer.from("]}");

/**
 * Reads pages from `paginator` into a result `{total, complete, next, note?, defaults?, meta?, items}`. Stops when the result has
 * `options.requestedRowCount` rows, when it reaches `limits.resultChars`, or when the list ends.
 */
export async function buildListResult(paginator: Paginator, options: ListResultOptions): Promise<ToolResult> {
  const { limits } = paginator.client.settings;
  const { resultChars } = limits;
  const { requestedRowCount, projection, apiDefaults } = options;
  const metadata = new ListMetadata(Math.floor(resultChars / 4), limits);
  const defaultsField = apiDefaults ? `"defaults":${stringifyLosslessJson(apiDefaults)},` : "";
  const chunks: SerializedRows[] = [];
  let rowCount = 0;
  let characterCount = 0;
  /** The fallback for when a later page makes the prefix too long to fit. */
  let lastFittingSnapshot: ListResultSnapshot | undefined;

  /** Builds the JSON before the rows, for a result that includes `includedRowCount` rows of the current page. */
  function buildPrefix(includedRowCount: number, includesEntirePage: boolean): string {
    const isLastResult = includesEntirePage && paginator.hasEnded;
    const nextCursor = isLastResult ? null : options.createCursor(paginator.createCheckpoint(includedRowCount));
    const isComplete = isLastResult && paginator.isComplete && !options.isResumed;
    const mayNeedNote = isLastResult || paginator.createCheckpoint(includedRowCount).incompleteReason;
    const note = mayNeedNote ? paginator.incompleteMessage : undefined;
    const noteField = note ? `"note":${JSON.stringify(note)},` : "";
    return `{"total":${paginator.totalCount ?? null},"complete":${isComplete},"next":${JSON.stringify(nextCursor)},${noteField}${defaultsField}${metadata.serialize()}"items":[`;
  }

  function fitsSizeLimit(prefix: string, addedChars = 0): boolean {
    return measureResultText(prefix, limits) + characterCount + addedChars + RESULT_SUFFIX.length <= resultChars;
  }

  /** Returns how many rows of `page` the caller still needs: 0 if it was fetched only to learn whether it exists. */
  function getNeededRowCount(page: ListPage): number {
    if (requestedRowCount !== undefined) return requestedRowCount - rowCount;
    return rowCount > 0 ? 0 : page.rows.length;
  }

  /**
   * Fetches the next page. A page beyond the requested rows is fetched only to detect the end of the list, so an API
   * or limit error there is ignored: the caller gets a cursor instead.
   */
  function fetchNextPage(): Promise<ListPage | undefined> {
    if (!lastFittingSnapshot || rowCount < (requestedRowCount ?? 0)) return paginator.next();
    return paginator.next().catch((error: unknown) => {
      if (error instanceof CallError && (error.kind === "api" || error.kind === "limit")) return undefined;
      throw error;
    });
  }

  for (let page = await fetchNextPage(); page; page = await fetchNextPage()) {
    metadata.add(page.envelope, paginator.totalCount);
    const separatorLength = rowCount > 0 ? COMMA.length : 0;
    const remainingChars = resultChars - characterCount;

    // The prefix contains the cursor, whose length depends on the row count. Remove rows until both fit.
    let chunk = serializeRows(page, getNeededRowCount(page), remainingChars, limits, projection);
    let prefix = buildPrefix(chunk.rowCount, chunk.rowCount === page.rows.length);
    while (chunk.rowCount > 0 && !fitsSizeLimit(prefix, chunk.characterCount + separatorLength)) {
      chunk = serializeRows(
        page,
        chunk.rowCount - 1,
        remainingChars - measureResultText(prefix, limits),
        limits,
        projection,
      );
      prefix = buildPrefix(chunk.rowCount, false);
    }
    if (chunk.rowCount === 0) {
      if (lastFittingSnapshot) return toListResult(fitsSizeLimit(prefix) ? { prefix, chunks } : lastFittingSnapshot);
      const [firstRow] = page.rows;
      if (firstRow) {
        const rowJson = Buffer.from(serializeRow(page.envelope.json, firstRow, projection));
        throw createRecordTooLargeError(rowJson, limits, measureResultText(prefix, limits) + RESULT_SUFFIX.length);
      }
    }

    characterCount += chunk.characterCount + separatorLength;
    rowCount += chunk.rowCount;
    chunks.push(chunk);
    lastFittingSnapshot = { prefix, chunks: [...chunks] };
    if (chunk.rowCount < page.rows.length || paginator.hasEnded) return toListResult(lastFittingSnapshot);
    if (rowCount >= (requestedRowCount ?? 0) && paginator.isNextPageLikely) return toListResult(lastFittingSnapshot);

    // Keep the paginator from prefetching more rows than fit, at the average row size so far.
    const estimatedFittingRowCount = Math.ceil(((resultChars - characterCount) * rowCount) / characterCount);
    paginator.remainingRowCount = Math.min(paginator.remainingRowCount, estimatedFittingRowCount);
    const expectedRowCount = paginator.totalCount && Math.min(paginator.totalCount, requestedRowCount ?? rowCount);
    paginator.call.reportProgress?.(rowCount, expectedRowCount, `${rowCount} rows read`);
  }
  const prefix = buildPrefix(Number.POSITIVE_INFINITY, true);
  return toListResult(fitsSizeLimit(prefix) || !lastFittingSnapshot ? { prefix, chunks } : lastFittingSnapshot);
}

/** Serializes the first rows of a page: at most `maxRowCount` rows, with a size of at most `maxChars` in the unit of `limit`. */
function serializeRows(
  { envelope: { json }, rows }: ListPage,
  maxRowCount: number,
  maxChars: number,
  limit: ResultLimit,
  projection?: Projection,
): SerializedRows {
  const selectedRows = maxRowCount < rows.length ? rows.slice(0, Math.max(0, maxRowCount)) : rows;
  const contiguousRows = projection ? undefined : sliceContiguousRows(json, selectedRows, maxChars, limit);
  if (contiguousRows) return contiguousRows;
  // A projected row is a rope of small strings, which the garbage collector copies for as long as it is referenced.
  // Joining each batch flattens them.
  const batches: string[] = [];
  let rowTexts: string[] = [];
  let rowCount = 0;
  // Starts at -1 because the first row has no comma.
  let characterCount = -1;
  for (const row of selectedRows) {
    const rowText = serializeRow(json, row, projection);
    const rowSize = measureResultText(rowText, limit);
    if (characterCount + 1 + rowSize > maxChars) break;
    characterCount += 1 + rowSize;
    rowTexts.push(rowText);
    if (++rowCount % ROWS_PER_BATCH > 0) continue;
    batches.push(rowTexts.join(","));
    rowTexts = [];
  }
  const bytes = Buffer.from([...batches, ...rowTexts].join(","));
  return { bytes, rowCount, characterCount: Math.max(0, characterCount) };
}

/** Slices `rows` from `json` without decoding them, if they are adjacent and fit in `maxChars`. */
function sliceContiguousRows(
  json: JsonText,
  rows: Span[],
  maxChars: number,
  limit: ResultLimit,
): SerializedRows | undefined {
  const [firstRow, lastRow] = [rows[0], rows.at(-1)];
  if (!firstRow || !lastRow || lastRow.end - firstRow.start > maxChars) return undefined;
  if (rows.some((row, index) => index > 0 && row.start !== (rows[index - 1] as Span).end + 1)) return undefined;
  const bytes = json.getMaskedBytes({ start: firstRow.start, end: lastRow.end });
  // The byte count is an upper bound on the character count. The exact count is needed only from 7/8 of the limit.
  const characterCount = bytes.length * 8 < maxChars * 7 ? bytes.length : measureResultText(bytes, limit);
  return characterCount <= maxChars ? { bytes, rowCount: rows.length, characterCount } : undefined;
}

function serializeRow(json: JsonText, row: Span, projection?: Projection): string {
  return projection ? projection.apply(json, row) : json.getMaskedJson(row);
}

function toListResult({ prefix, chunks }: ListResultSnapshot): ToolResult {
  const parts = chunks
    .filter(({ rowCount }) => rowCount > 0)
    .flatMap(({ bytes }, index) => (index ? [COMMA, bytes] : bytes));
  const totalRowCount = chunks.reduce((sum, { rowCount }) => sum + rowCount, 0);
  return new ChunkedTextResult([Buffer.from(prefix), ...parts, RESULT_SUFFIX], totalRowCount);
}
