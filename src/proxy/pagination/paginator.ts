import type { Span } from "../../core/json/json-text.ts";
import { type CallContext, getRemainingRequestCount } from "../../core/tool.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import type { ApiClient } from "../api-client.ts";
import type { ApiRequest } from "../request/api-request.ts";
import { createPaginationCheckpoint, type EmittedPage } from "./checkpoint.ts";
import { RowDeduplicator } from "./deduplicator.ts";
import { isDuplicatePageEndOfList } from "./duplicate-page.ts";
import { type Envelope, hasReportedError } from "./envelope.ts";
import type { FirstPageResponse } from "./first-page.ts";
import { decideNextPage, type NextPageDecision } from "./next-page.ts";
import { OffsetOverlap } from "./offset-overlap.ts";
import { getRequestedPageSize, type PageContext } from "./page-context.ts";
import { getStartOffset, type PagePointer } from "./page-pointer.ts";
import { PageReader, type PageResponse } from "./page-reader.ts";
import { hasProbedLongerResponse, PaginationProbe } from "./pagination-probe.ts";
import { createInitialState, type PaginatorOptions } from "./paginator-options.ts";
import { getPrefetchPointers } from "./prefetch.ts";
import { ShiftDetector } from "./shift-detector.ts";
import {
  formatIncompleteMessage,
  getCounterUpdate,
  getFinalUpdate,
  hasReachedTotal,
  type IncompleteReason,
  type PaginationState,
  type PaginationStateUpdate,
  type ReadonlyPaginationState,
} from "./state.ts";
import { getTotalCountUpdate } from "./total-count.ts";

export interface ListPage {
  envelope: Envelope;
  /** The rows that no earlier page had, as spans of `envelope.json`. */
  rows: Span[];
}

const MAX_CONSECUTIVE_EMPTY_PAGES = 5;

/**
 * Iterates over the pages of a list in any pagination style, and returns each row once, in order. If rows may be
 * missing, `isComplete` stays false and `incompleteMessage` gives the reason. `next` throws if a page fails.
 *
 * This class owns the `PaginationState`. The modules that it calls read the state and return updates.
 *
 * ```ts
 * const paginator = new Paginator(apiClient, endpoint, request, call, { requestedRowCount: Infinity });
 * try {
 *   for (let page = await paginator.next(); page; page = await paginator.next()) processPage(page);
 * } finally {
 *   paginator.close();
 * }
 * ```
 */
export class Paginator {
  /** The maximum number of further rows to prefetch. The consumer may lower it. */
  remainingRowCount: number;
  /** More rows are so likely that the caller can be given a cursor without a request for the next page. */
  isNextPageLikely = true;
  readonly #state: PaginationState;
  /** The number of rows that the caller's own pagination arguments skip, if known. */
  readonly #startOffset?: number;
  readonly #pageReader: PageReader;
  readonly #deduplicator: RowDeduplicator;
  readonly #shiftDetector?: ShiftDetector;
  readonly #offsetOverlap?: OffsetOverlap;
  #lastPage?: EmittedPage & { response: PageResponse };

  constructor(
    readonly client: ApiClient,
    readonly endpoint: Endpoint,
    request: ApiRequest,
    readonly call: CallContext,
    readonly options: PaginatorOptions = {},
  ) {
    const plan = endpoint.pagination;
    this.remainingRowCount = options.requestedRowCount ?? 0;
    this.#state = createInitialState(plan, options);
    this.#startOffset = getStartOffset(request, plan);
    this.#pageReader = new PageReader(client, endpoint, request, call, this.#state.pageSize, options.convertDocument);
    this.#deduplicator = new RowDeduplicator(this.#pageReader, this.#state);
    if (!options.shouldVerify) return;
    this.#shiftDetector = new ShiftDetector(this.#pageReader, this.#state);
    this.#offsetOverlap = new OffsetOverlap();
  }

  /** The request for the first page of the list. */
  get firstRequest(): ApiRequest {
    return this.#pageReader.firstRequest;
  }

  get totalCount(): number | undefined {
    return this.#state.totalCount;
  }

  get hasEnded(): boolean {
    return this.#state.nextPointers.length === 0;
  }

  /** Whether every matching row has been returned, from the first row of the list on. */
  get isComplete(): boolean {
    const { incompleteReason, emittedRowCount, totalCount } = this.#state;
    return this.hasEnded && !incompleteReason && (this.#startOffset === 0 || emittedRowCount === totalCount);
  }

  get incompleteReason(): IncompleteReason | undefined {
    return this.#state.incompleteReason;
  }

  get incompleteMessage(): string | undefined {
    return formatIncompleteMessage(this.#state);
  }

  /** Uses an already fetched `response` to `firstRequest` as the first page. Returns its envelope, if it is a list. */
  setFirstPage(response: FirstPageResponse): Envelope | undefined {
    return this.#pageReader.setFirstPage(response, this.#state);
  }

  /**
   * Returns the next page that has new rows, or `undefined` at the end. A last page without rows is returned too if it
   * is the only page, or if its envelope may hold an error that the API reported.
   */
  async next(): Promise<ListPage | undefined> {
    const state = this.#state;
    for (let emptyPageCount = 0; !this.hasEnded; emptyPageCount++) {
      if (emptyPageCount === MAX_CONSECUTIVE_EMPTY_PAGES)
        return this.#endPagination(hasReachedTotal(state, this.#startOffset) ? undefined : "emptyPages");
      if (this.#lastPage) await this.#shiftDetector?.readAhead(this.#lastPage.context);
      this.#prefetchPages();
      const page = await this.#readNextPage();
      if (this.isComplete && this.#shiftDetector) {
        const hasSeenKey = (key: string): boolean => this.#deduplicator.hasSeenKey(key);
        this.#updateState({ incompleteReason: await this.#shiftDetector.findIncompleteReason(hasSeenKey) });
      }
      if (page?.rows.length) return page;
      if (this.hasEnded && (state.readPageCount === 1 || state.incompleteReason === "reportedError")) return page;
    }
    return undefined;
  }

  /** Returns the state to resume from, if only `consumedRowCount` rows of the most recent page reach the caller. */
  createCheckpoint(consumedRowCount: number): PaginationState {
    return this.#lastPage ? createPaginationCheckpoint(this.#lastPage, this.#state, consumedRowCount) : this.#state;
  }

  /** Cancels the prefetches that are still in flight. */
  close(): void {
    this.#pageReader.close();
  }

  get #remainingRequestCount(): number {
    return getRemainingRequestCount(this.call, this.client.settings.limits.requestsPerCall);
  }

  /** Tries each of `nextPointers` in order, until one returns a page that is not a duplicate or proves the end. */
  async #readNextPage(): Promise<ListPage | undefined> {
    const state = this.#state;
    const previousState = { ...state };
    let incompleteReason: IncompleteReason = "noNextPointer";
    /** The parameters that returned the first page again, so sending them does not by itself empty the list. */
    const acceptedParameterNames = new Set<string | undefined>();
    for (const pointer of previousState.nextPointers) {
      const response = await this.#pageReader.read(pointer, state);
      if (response === "pastLastPage") return this.#endPagination();
      if (response === "pointerRejected") continue;
      if (response.isPageSizeRejected) this.#updateState({ pageSize: undefined });
      const rowCount = response.envelope.rows.length;
      const parameterName = pointer.query[0]?.[0];
      if (pointer.isSpeculative && rowCount === 0) {
        const isEndConfirmed =
          acceptedParameterNames.has(parameterName) || state.candidateTotal === state.emittedRowCount;
        if (isEndConfirmed && !state.hasMoreReported && pointer.style !== "timeBound") return this.#endPagination();
        continue;
      }

      const { newRows, stateUpdate, isDisjoint } = await this.#deduplicator.filterNewRows(response, pointer, state);
      this.#updateState(stateUpdate);
      if (newRows) return this.#acceptPage(previousState, response, newRows);

      this.#pageReader.release(response);
      if (isDisjoint && pointer.isOverlapping) incompleteReason = "listChanged";
      if (isDisjoint) continue;
      acceptedParameterNames.add(parameterName);
      if (await isDuplicatePageEndOfList({ pointer, rowCount, state }, this.#pageReader)) return this.#endPagination();
      if (!pointer.isSpeculative) incompleteReason = "duplicatePage";
    }
    const isEndExpected = state.totalCount === state.emittedRowCount || previousState.nextPointers[0]?.isEndProbe;
    return this.#endPagination(isEndExpected ? undefined : incompleteReason);
  }

  /** Adds the page in `response` to the state, and decides how pagination continues. */
  async #acceptPage(
    previousState: ReadonlyPaginationState,
    response: PageResponse,
    newRows: Span[],
  ): Promise<ListPage> {
    const state = this.#state;
    const { envelope, pointer, status } = response;
    this.#updateState(getCounterUpdate(state, envelope.rows.length, newRows.length));
    if (pointer.isOverlapping) this.#updateState({ receivedRowCount: state.receivedRowCount - 1 });
    this.remainingRowCount -= newRows.length;
    const context = this.#createPageContext(pointer, envelope);
    this.#updateState(getTotalCountUpdate(state, context));
    this.#shiftDetector?.recordPage(context);
    if (hasReportedError(envelope.json, envelope.fields)) this.#updateState({ incompleteReason: "reportedError" });
    if (status === 202 && envelope.rows.length === 0) this.#updateState({ incompleteReason: "notReady" });

    const decision = await this.#applyProbe(decideNextPage(context, state, this.#startOffset), context);
    if (decision.isTotalUnreliable)
      this.#updateState({ totalCount: undefined, totalFieldPath: "", candidateTotal: state.totalCount });
    const nextPointers =
      this.#offsetOverlap?.apply(decision.nextPointers, context, state, this.#remainingRequestCount) ??
      decision.nextPointers;
    this.#updateState({ nextPointers, hasMoreReported: decision.hasMoreReported ?? false });
    this.isNextPageLikely = decision.isNextPageLikely ?? false;
    if (this.hasEnded) this.#endPagination(decision.incompleteReason);

    if (this.#lastPage) this.#pageReader.release(this.#lastPage.response);
    this.#lastPage = { previousState, context, rows: newRows, response };
    return { envelope, rows: newRows };
  }

  /** Revises a `decision` that rests on weak evidence, by a probe of the endpoint or by the result of an earlier one. */
  async #applyProbe(decision: NextPageDecision, context: PageContext): Promise<NextPageDecision> {
    // A response to a larger page size shows nothing about the default size.
    const cacheKey = `${getRequestedPageSize(context) ?? ""} ${this.call.caller.identityKey}`;
    if (
      decision.isRowCountOnlyEvidence &&
      hasProbedLongerResponse(context.plan, cacheKey, context.envelope.rows.length)
    )
      return { nextPointers: [] };
    if (!decision.isEndUnproven || this.#state.incompleteReason || this.#startOffset !== 0) return decision;
    const probe = new PaginationProbe(this.#pageReader, context, this.#state);
    const nextPointers = await probe.findPointers(cacheKey, this.options.shouldVerify === true);
    return nextPointers ? { nextPointers } : { nextPointers: [], incompleteReason: "noNextPointer" };
  }

  #createPageContext(pointer: PagePointer, envelope: Envelope): PageContext {
    return {
      plan: this.endpoint.pagination,
      upstreamTarget: this.client.upstream.target,
      firstRequest: this.firstRequest,
      request: this.#pageReader.buildPageRequest(pointer),
      // A pointer that has returned new rows is no longer speculative.
      pointer: { ...pointer, isSpeculative: undefined },
      envelope,
      readPageCount: this.#state.readPageCount,
      receivedRowCount: this.#state.receivedRowCount,
      canVerifyEnd: this.options.shouldVerify && this.#remainingRequestCount > 0,
    };
  }

  #endPagination(incompleteReason?: IncompleteReason): undefined {
    this.#updateState(getFinalUpdate(this.#state, this.#startOffset, incompleteReason));
    return undefined;
  }

  /** The only code that modifies the state. The first `incompleteReason` is never replaced. */
  #updateState(update: PaginationStateUpdate): void {
    const incompleteReason = this.#state.incompleteReason ?? update.incompleteReason;
    Object.assign(this.#state, update);
    this.#state.incompleteReason = incompleteReason;
  }

  /** Prefetches only if the total is known, because nothing else shows which pages exist. */
  #prefetchPages(): void {
    const { totalCount, emittedRowCount } = this.#state;
    if (!this.#lastPage || totalCount === undefined || this.#startOffset === undefined) return;
    const rowCount = Math.min(totalCount - this.#startOffset - emittedRowCount, this.remainingRowCount);
    const maxConcurrency = this.client.settings.upstream.listConcurrency;
    this.#pageReader.prefetch(getPrefetchPointers(this.#lastPage.context, this.#state, rowCount, maxConcurrency));
  }
}
