import { type CallContext, getRemainingRequestCount, type UpstreamRequestRecord } from "../../core/tool.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { selectFallbackPageSize } from "../../namespaces/pagination/page-size.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { FirstPageResponse } from "../../proxy/pagination/first-page.ts";
import { type ListPage, Paginator } from "../../proxy/pagination/paginator.ts";
import type { PaginatorOptions } from "../../proxy/pagination/paginator-options.ts";
import type { IncompleteReason } from "../../proxy/pagination/state.ts";
import { type ApiRequest, formatRequestTarget, getQueryValue } from "../../proxy/request/api-request.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { ChunkBuilder, createUncompressedBudget, getPageRowBuffers, type UncompressedBudget } from "./chunk-builder.ts";
import { assertWithinDailyQuota } from "./daily-quota.ts";
import { createIncompleteTableError, type TableFetchPlan } from "./fetch-plan.ts";
import { startWithLargestPageSize } from "./page-size-growth.ts";
import type { FetchedTableRows, PartialTableSnapshot, TableSnapshot } from "./snapshot.ts";
import { TupleRowConverter } from "./tuple-rows.ts";

/** The page that `runPreflight` fetched. A list whose first request equals `request` reuses it. */
export interface SqlPreflightPage extends FirstPageResponse {
  /** The original request, before any retry without a page size. */
  request: ApiRequest;
  record?: UpstreamRequestRecord;
}

export interface TableLoadProgress {
  table: string;
  rows: number;
  total?: number;
  /** The estimated time until the table is loaded. */
  remainingMs?: number;
}

interface TableFetchOptions {
  /** Fetch only the first page. */
  isSample?: boolean;
  /** Stop after the page with which this many rows have been read. The result then has an `unreadPageCount`. */
  rowLimit?: number;
  /** Replaces the source's endpoint, to fetch a nested list. */
  endpoint?: Endpoint;
  /** See `PaginatorOptions.pageSize`. */
  pageSize?: number;
  /** Called after each new chunk, with all rows so far. */
  onChunk?(fetchedRows: FetchedTableRows): void;
}

/** The result of one pass over a list. */
interface FetchAttempt extends FetchedTableRows {
  /** Set if the rows cannot be shown to be complete. */
  failure?: { reason?: IncompleteReason; message: string };
}

/** How often a list is read again, for the reasons that a concurrent change to the list can cause. */
const RETRY_COUNTS_BY_REASON: Partial<Record<IncompleteReason, number>> = {
  listChanged: 2,
  duplicateRows: 1,
  totalMismatch: 1,
};
/** A table that waited for other loads requests its first page again, so that no row is much older than `fetchedAt`. */
const MAX_PREFLIGHT_PAGE_AGE_MS = 20_000;

/** Fetches complete lists for one query, and enforces the row, request and memory limits across all of them. */
export class TableFetcher {
  /** The query has `fresh: true`, so it shares no load with a query that may reuse stored rows. */
  isFresh = false;
  /** The table of this job can be refreshed after its load, so the load may resume an outdated checkpoint. */
  canRefreshTable = false;
  /** A table's top-level rows have been read, so a later failure may concern only its nested lists. */
  hasFetchedRows = false;
  /** The table for which each request of the query was sent. */
  readonly sourcesByRequest: WeakMap<UpstreamRequestRecord, SqlTableSource> = new WeakMap();
  /** Wraps each `load` of all rows of a plan. A job sets it, to keep a checkpoint. */
  runFullLoad?: (fetchPlan: TableFetchPlan, load: () => Promise<TableSnapshot>) => Promise<TableSnapshot>;
  /** The fetcher of the query, if this is the fetcher of one of its jobs. */
  #parent?: TableFetcher;
  /** The part of `#expectedRowCount` that belongs to the query's other tables. */
  #inheritedRowCount = 0;
  #hasReusedPreflightPage = false;
  /** The row count of the largest page so far, if the API reports a total. */
  #countedPageSize = 0;
  readonly #startedAt = performance.now();
  #fetchedRowCount = 0;
  #uncompressedBudget: UncompressedBudget;
  /** The rows of all lists of the query, including those that a reported total predicts. */
  #expectedRowCount = 0;
  #preflightPage?: SqlPreflightPage;

  constructor(
    readonly apiClient: ApiClient,
    readonly call: CallContext,
    preflightPage?: SqlPreflightPage,
    readonly onPartialSnapshot?: (source: SqlTableSource, snapshot: PartialTableSnapshot) => void,
  ) {
    this.#preflightPage = preflightPage;
    this.#uncompressedBudget = createUncompressedBudget(apiClient.settings.limits.inFlightMb);
  }

  /** A running count, for measuring the requests of one step. It includes the preflight page once a list reuses it. */
  get requestCount(): number {
    return this.call.requests.length + Number(this.#hasReusedPreflightPage);
  }

  get remainingRequestCount(): number {
    return getRemainingRequestCount(this.call, this.apiClient.settings.limits.requestsPerCall);
  }

  /** The rows that this fetcher has read or expects to read. */
  get ownRowCount(): number {
    return this.#expectedRowCount - this.#inheritedRowCount;
  }

  /** Creates the fetcher for the job with this `context`. It continues the row and memory counts of the query. */
  createJobFetcher(context: CallContext): TableFetcher {
    const fetcher = new TableFetcher(this.apiClient, context, undefined, this.onPartialSnapshot);
    fetcher.isFresh = this.isFresh;
    fetcher.#uncompressedBudget = this.#uncompressedBudget;
    fetcher.#parent = this.#parent ?? this;
    fetcher.#expectedRowCount = fetcher.#inheritedRowCount = this.#expectedRowCount;
    return fetcher;
  }

  /** Returns the progress of this job fetcher, which loads `source`. */
  getProgress({ name }: SqlTableSource): TableLoadProgress {
    const rows = Math.min(this.#fetchedRowCount, this.ownRowCount);
    if (this.#countedPageSize === 0 || rows === 0) return { table: name, rows };
    const total = this.ownRowCount;
    const pacingMs = this.call.pacer?.estimateWaitMs(Math.ceil((total - rows) / this.#countedPageSize));
    const remainingMs = pacingMs || ((performance.now() - this.#startedAt) * (total - rows)) / rows;
    return { table: name, rows, total, remainingMs };
  }

  /**
   * Fetches every page of `request`, and starts again if the list changes meanwhile. Unless `isSample` is set, throws
   * if the rows cannot be shown to be complete. `isRetried` means that the chunks passed to `onChunk` are obsolete.
   */
  async fetchRows(
    source: SqlTableSource,
    request: ApiRequest,
    options: TableFetchOptions,
  ): Promise<FetchedTableRows & { isRetried: boolean }> {
    const { sizeParameter } = (options.endpoint ?? source.endpoint).pagination;
    const hasCallerPageSize = sizeParameter && getQueryValue(request.query, sizeParameter.name) !== undefined;
    const fallbackPageSize = hasCallerPageSize ? undefined : selectFallbackPageSize(sizeParameter);
    let pageSize: number | undefined;
    for (let retryCount = 0; ; retryCount++) {
      const isRetried = retryCount > 0;
      const attemptOptions = isRetried ? { ...options, onChunk: undefined, pageSize } : options;
      const { failure, chunks, rowCount, unreadPageCount } = await this.#attemptFetch(source, request, attemptOptions);
      if (!failure) return { chunks, rowCount, unreadPageCount, isRetried };
      const maxRetryCount = (failure.reason && RETRY_COUNTS_BY_REASON[failure.reason]) ?? 0;
      const isNextPageUnreachable = failure.reason === "noNextPointer" || failure.reason === "duplicatePage";
      if (isNextPageUnreachable && pageSize !== fallbackPageSize) pageSize = fallbackPageSize;
      else if (retryCount >= maxRetryCount) throw createIncompleteTableError(source, failure.message);
      for (const { bytes } of chunks) this.call.memory.release(bytes.length);
      await this.call.checkpoint?.reset();
    }
  }

  async #attemptFetch(
    source: SqlTableSource,
    request: ApiRequest,
    { isSample, rowLimit = Number.POSITIVE_INFINITY, endpoint = source.endpoint, onChunk, pageSize }: TableFetchOptions,
  ): Promise<FetchAttempt> {
    let paginator = new Paginator(this.apiClient, endpoint, request, this.call, {
      requestedRowCount: isSample ? 0 : Number.POSITIVE_INFINITY,
      shouldVerify: !isSample,
      pageSize,
    });
    // The page size stays that of a complete load, so that the preflight page is reused.
    paginator.remainingRowCount = Math.min(paginator.remainingRowCount, rowLimit);
    this.#reusePreflightPage(source, paginator);
    const tupleConverter = new TupleRowConverter(source);
    const chunkBuilder = new ChunkBuilder(this.call.memory, this.#uncompressedBudget);
    const { chunks } = chunkBuilder;
    let rowCount = 0;
    let previousTotalCount = 0;
    let unreadPageCount: number | undefined;
    try {
      const start = await startWithLargestPageSize(paginator, request);
      paginator = start.paginator;
      // While `start.pages` has pages, the state of `paginator` is ahead of the rows that are collected here.
      const readPage = async (): Promise<ListPage | undefined> => start.pages.shift() ?? paginator.next();
      for (let page = await readPage(); page; page = await readPage()) {
        const isFirstPage = rowCount === 0;
        rowCount += page.rows.length;
        this.#fetchedRowCount += page.rows.length;
        const totalCount = isSample ? rowCount : Math.max(rowCount, Math.min(rowLimit, paginator.totalCount ?? 0));
        this.#expectedRowCount += totalCount - previousTotalCount;
        previousTotalCount = totalCount;
        this.#assertWithinRowLimit(source, totalCount);
        if (isFirstPage && !paginator.hasEnded) this.#assertWithinRequestLimit(source, totalCount, page.rows.length);
        if (!paginator.hasEnded && paginator.totalCount === undefined && !isSample && !source.parent) {
          const cost = {
            remainingCount: 1,
            sentCount: this.requestCount,
            subject: "It has no total, and needs at least",
          };
          assertWithinDailyQuota(this.call, source, cost);
        }
        chunkBuilder.appendRows(tupleConverter.convertRows(page) ?? getPageRowBuffers(page));
        if (chunkBuilder.isChunkFull) {
          await chunkBuilder.closeChunk();
          onChunk?.({ chunks, rowCount });
        }
        if (page.rows.length > 0) {
          if (!source.parent && paginator.totalCount)
            this.#countedPageSize = Math.max(this.#countedPageSize, page.rows.length);
          const progressTotal = paginator.totalCount && this.#expectedRowCount;
          this.call.reportProgress?.(
            this.#inheritedRowCount + this.#fetchedRowCount,
            progressTotal,
            `Reading ${source.name}`,
          );
        }
        if (isSample || paginator.incompleteMessage) break;
        if (rowCount < rowLimit || paginator.hasEnded) continue;
        const unreadRowCount = (paginator.totalCount ?? Number.POSITIVE_INFINITY) - rowCount;
        // If only the end of the list remains to be confirmed, the complete table is worth that request.
        if (unreadRowCount <= 0) continue;
        unreadPageCount = Math.ceil(unreadRowCount / page.rows.length);
        break;
      }
    } finally {
      paginator.close();
    }
    if (!isSample && !paginator.isComplete && !unreadPageCount) {
      const message = paginator.incompleteMessage ?? "The API's responses do not confirm that all rows were read.";
      this.#expectedRowCount -= previousTotalCount;
      return { chunks, rowCount, failure: { reason: paginator.incompleteReason, message } };
    }
    await chunkBuilder.closeChunk();
    return { chunks, rowCount, unreadPageCount };
  }

  /** Creates a paginator over `request`, which reuses the preflight page if that is its first. The caller closes it. */
  createPaginator(source: SqlTableSource, request: ApiRequest, options: PaginatorOptions): Paginator {
    const paginator = new Paginator(this.apiClient, source.endpoint, request, this.call, options);
    if (!options.resumeState) this.#reusePreflightPage(source, paginator);
    return paginator;
  }

  /** Counts `rowCount` rows from the cache against `limits.sqlRows`. */
  countCachedRows(source: SqlTableSource, rowCount: number): void {
    this.#expectedRowCount += rowCount;
    this.#assertWithinRowLimit(source, rowCount);
  }

  #assertWithinRowLimit(source: SqlTableSource, rowCount: number): void {
    const { sqlRows } = this.apiClient.settings.limits;
    if (this.#expectedRowCount <= sqlRows) return;
    const otherRowCount = this.#expectedRowCount - rowCount;
    const otherRowsText = otherRowCount > 0 ? `, the query's other lists have ${otherRowCount}` : "";
    const reason = `It has at least ${rowCount} rows${otherRowsText}, and limits.sqlRows is ${sqlRows}.`;
    throw createIncompleteTableError(source, reason);
  }

  /** Throws after the first page if the remaining pages would exceed `limits.requestsPerCall` or half of the daily quota. */
  #assertWithinRequestLimit(source: SqlTableSource, totalCount: number, pageSize: number): void {
    const pageCount = Math.ceil(totalCount / pageSize);
    const cost = { remainingCount: pageCount - 1, sentCount: 1, subject: `Its ${totalCount} rows need` };
    assertWithinDailyQuota(this.call, source, cost);
    if (pageCount - 1 - (this.call.checkpoint?.replayableCount ?? 0) > this.remainingRequestCount) {
      const requestsPerCall = this.call.requestBudget?.limit ?? this.apiClient.settings.limits.requestsPerCall;
      const reason = `Its ${totalCount} rows need ${pageCount} requests, and limits.requestsPerCall is ${requestsPerCall} for the entire query.`;
      throw createIncompleteTableError(source, reason);
    }
  }

  #reusePreflightPage(source: SqlTableSource, paginator: Paginator): void {
    const page = this.takePreflightPage(source, paginator.firstRequest);
    if (page) paginator.setFirstPage(page);
  }

  /** Returns the preflight page, once, if it is a recent response to `request` of `source`. */
  takePreflightPage(source: SqlTableSource, request: ApiRequest): FirstPageResponse | undefined {
    const queryFetcher = this.#parent ?? this;
    const page = queryFetcher.#preflightPage;
    if (!page || buildRequestKey(page.request) !== buildRequestKey(request)) return undefined;
    queryFetcher.#preflightPage = undefined;
    if (performance.now() - queryFetcher.#startedAt > MAX_PREFLIGHT_PAGE_AGE_MS) return undefined;
    if (page.record) queryFetcher.sourcesByRequest.set(page.record, source);
    this.#hasReusedPreflightPage = true;
    this.call.pacer?.recordResponse(page.response);
    this.call.checkpoint?.excludeRequest(page.request);
    return page;
  }
}

function buildRequestKey({ path, query, headers }: ApiRequest): string {
  return formatRequestTarget(path, query) + JSON.stringify(headers);
}
