import { createBadResponseError } from "../../core/errors.ts";
import { scanJson } from "../../core/json/scanner.ts";
import type { CallContext } from "../../core/tool.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import type { ApiClient } from "../api-client.ts";
import type { ApiRequest } from "../request/api-request.ts";
import { type Envelope, parseEnvelope } from "./envelope.ts";
import { type FirstPageResponse, fetchFirstPage } from "./first-page.ts";
import { hasOpaqueToken } from "./link-pointers.ts";
import { type FetchedResponse, PageFetcher } from "./page-fetcher.ts";
import { getApiErrorStatus, getPageMissReason, isPointerErrorStatus, type PageMissReason } from "./page-miss.ts";
import { addPaginationParameters, applyPagePointer, FIRST_PAGE_POINTER, type PagePointer } from "./page-pointer.ts";
import type { PaginatorOptions } from "./paginator-options.ts";
import { SecretColumnMasker } from "./secret-columns.ts";
import type { ReadonlyPaginationState } from "./state.ts";

export interface PageResponse extends Pick<FirstPageResponse, "reservedBytes" | "isPageSizeRejected"> {
  envelope: Envelope;
  status: number;
  /** The pointer that was sent. It differs from the requested pointer if the API accepted that only without filters. */
  pointer: PagePointer;
}

const EMPTY_JSON_ARRAY = scanJson(Buffer.from("[]"));

/** Fetches and parses the page that a pointer selects. The `Paginator` decides which pointers to read. */
export class PageReader {
  readonly plan: PaginationPlan;
  /** The request for the first page, which is the caller's request with pagination parameters added. */
  firstRequest: ApiRequest;
  readonly #columnMasker: SecretColumnMasker;
  readonly #callerRequest: ApiRequest;
  readonly #namespace: string;
  readonly #call: CallContext;
  readonly #fetcher: PageFetcher;
  #bufferedPage?: { response: FirstPageResponse; envelope: Envelope | undefined };

  constructor(
    apiClient: ApiClient,
    endpoint: Endpoint,
    callerRequest: ApiRequest,
    call: CallContext,
    pageSize: number | undefined,
    readonly convertDocument?: PaginatorOptions["convertDocument"],
  ) {
    this.plan = endpoint.pagination;
    this.firstRequest = addPaginationParameters(callerRequest, this.plan, pageSize);
    this.#columnMasker = new SecretColumnMasker(apiClient, endpoint, call);
    this.#callerRequest = callerRequest;
    this.#namespace = endpoint.namespace;
    this.#call = call;
    this.#fetcher = new PageFetcher(apiClient, endpoint, call);
  }

  /** Buffers a `response` to `firstRequest` for the next `read`. Returns its envelope, if it is a list. */
  setFirstPage(response: FirstPageResponse, state: ReadonlyPaginationState): Envelope | undefined {
    const envelope = this.#parsePageEnvelope(response, state);
    if (envelope) this.#columnMasker.maskByOwnHeader(envelope);
    this.#bufferedPage = { response, envelope };
    return envelope;
  }

  /** Returns the page at `pointer`, or why there is none. Throws any error that `getPageMissReason` cannot explain. */
  async read(pointer: PagePointer, state: ReadonlyPaginationState): Promise<PageResponse | PageMissReason> {
    const bufferedPage = this.#bufferedPage;
    this.#bufferedPage = undefined;
    let page: FirstPageResponse;
    try {
      page = bufferedPage?.response ?? (await this.#fetchPage(pointer));
    } catch (error) {
      if (this.#canRetryWithoutFilters(error, pointer))
        return this.read({ ...pointer, shouldOmitFilters: true }, state);
      const missReason = getPageMissReason(error, pointer, state, this.plan);
      if (!missReason) throw error;
      return missReason;
    }
    const { response, reservedBytes, isPageSizeRejected } = page;
    if (isPageSizeRejected) this.firstRequest = addPaginationParameters(this.#callerRequest, this.plan, undefined);
    const envelope = bufferedPage ? bufferedPage.envelope : this.#parsePageEnvelope(page, state);
    if (envelope) {
      await this.#columnMasker.maskPage(envelope, this.firstRequest, pointer);
      return { envelope, pointer, status: response.status, reservedBytes, isPageSizeRejected };
    }
    if (pointer.isSpeculative) return "pointerRejected";
    throw createBadResponseError(
      "rowsNotFound",
      `no array of rows was found in it. If it has one, the operator can set namespaces.${this.#namespace}.paging.rows.`,
    );
  }

  /**
   * Fetches the page at `pointer` for a comparison, outside the order of pagination. Returns `undefined` if the API
   * rejects `pointer` or does not respond with a list.
   */
  async peek(pointer: PagePointer, state: ReadonlyPaginationState): Promise<Envelope | undefined> {
    try {
      const page = await this.#fetcher.fetchCurrent(this.buildPageRequest(pointer));
      this.#call.memory.release(page.reservedBytes);
      const envelope = this.#parsePageEnvelope(page, state);
      if (envelope) await this.#columnMasker.maskPage(envelope, this.firstRequest, pointer);
      return envelope;
    } catch (error) {
      const status = getApiErrorStatus(error);
      if (isPointerErrorStatus(status)) return undefined;
      // A gateway may forbid unknown parameters. If the cause is the credential or a quota, the first page fails too.
      if (status === 403 && pointer !== FIRST_PAGE_POINTER && (await this.peek(FIRST_PAGE_POINTER, state)))
        return undefined;
      throw error;
    }
  }

  prefetch(pointers: PagePointer[]): void {
    if (pointers.length > 0) this.#fetcher.prefetch(pointers.map((pointer) => this.buildPageRequest(pointer)));
  }

  /** Releases the memory reservation of a page that is no longer needed. */
  release({ reservedBytes }: PageResponse): void {
    this.#call.memory.release(reservedBytes);
  }

  buildPageRequest(pointer: PagePointer): ApiRequest {
    return applyPagePointer(this.firstRequest, pointer, this.plan);
  }

  close(): void {
    this.#fetcher.close();
  }

  /**
   * Whether the API may have rejected `pointer` because its token already encodes the filters. They are sent first,
   * because an API whose tokens do not encode them would otherwise return unfiltered rows.
   */
  #canRetryWithoutFilters(error: unknown, pointer: PagePointer): boolean {
    if (![400, 422].includes(getApiErrorStatus(error)) || pointer.isSpeculative) return false;
    const unfilteredRequest = this.buildPageRequest({ ...pointer, shouldOmitFilters: true });
    const hasFilters = unfilteredRequest.query.length < this.buildPageRequest(pointer).query.length;
    return hasFilters && hasOpaqueToken(pointer, this.firstRequest);
  }

  #fetchPage(pointer: PagePointer): Promise<FirstPageResponse> {
    if (pointer !== FIRST_PAGE_POINTER) return this.#fetcher.fetch(this.buildPageRequest(pointer));
    return fetchFirstPage(this.firstRequest, this.#callerRequest, this.plan, (request) => this.#fetcher.fetch(request));
  }

  #parsePageEnvelope({ response, body }: FetchedResponse, state: ReadonlyPaginationState): Envelope | undefined {
    if (body.type === "text" || body.type === "file") {
      const json = this.convertDocument?.(body, response);
      return json && parseEnvelope(json, response.headers, this.plan);
    }
    if (body.type === "json" && body.json.getType(body.json.root) !== "null")
      return parseEnvelope(body.json, response.headers, this.plan);
    // An empty or null body is an empty page, unless the API has reported more rows and the status is not 204.
    const areRowsExpected = state.readPageCount > 0 && state.hasMoreReported && response.status !== 204;
    return areRowsExpected ? undefined : parseEnvelope(EMPTY_JSON_ARRAY, response.headers, this.plan);
  }
}
