/** Tests whether a list that shows no sign of pagination has further pages, and caches the result for each caller. */
import { LRUCache } from "lru-cache";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import { createQueryPair } from "../request/api-request.ts";
import type { Envelope } from "./envelope.ts";
import { isPlausiblePageSize } from "./has-more.ts";
import { buildOffsetPointers, buildPageNumberPointers } from "./numeric-pointers.ts";
import type { PageContext } from "./page-context.ts";
import { FIRST_PAGE_POINTER, getPointerParameterName, type PagePointer } from "./page-pointer.ts";
import type { PageReader } from "./page-reader.ts";
import { findSpeculativePointers } from "./pointer-rules.ts";
import { getRowKeys, type RowKeySelector } from "./row-keys.ts";
import type { ReadonlyPaginationState } from "./state.ts";

/** What a probe showed about one endpoint, for one caller. */
export interface ProbeResult {
  /** The size of the probed response. The API's page size is at least this, so a shorter response is complete. */
  rowCount: number;
  /** The API applied a pagination parameter, so a response of `rowCount` rows may be a full page. */
  isPaginated: boolean;
  ageMs: number;
}

type CachedProbeResult = Omit<ProbeResult, "ageMs"> & { createdAt: number };

const RESULT_TTL_MS = 60 * 60_000;
/**
 * An API that repeats its last page for a position past the end responds like one that ignores the position. If the
 * probed response may have been exactly one full page, its result therefore expires as early as a cached table does.
 */
const FULL_PAGE_RESULT_TTL_MS = 60_000;
const MAX_CACHED_CALLERS = 200;
/** Each endpoint has its own plan object, so the results of different APIs and profiles are separate. */
const resultCachesByPlan = new WeakMap<PaginationPlan, LRUCache<string, CachedProbeResult>>();

/** Whether an earlier `result` shows that a response of `rowCount` rows is the complete list. */
export function isCoveredByProbe(result: ProbeResult, rowCount: number): boolean {
  if (rowCount !== result.rowCount) return rowCount < result.rowCount;
  return !result.isPaginated && (!isPlausiblePageSize(rowCount) || result.ageMs < FULL_PAGE_RESULT_TTL_MS);
}

/** Whether a probed response of the endpoint of `plan` had more than `rowCount` rows, so that `rowCount` is no cap. */
export function hasProbedLongerResponse(plan: PaginationPlan, cacheKey: string, rowCount: number): boolean {
  return rowCount < (resultCachesByPlan.get(plan)?.get(cacheKey)?.rowCount ?? 0);
}

/** Probes the list whose first page is in `context`. */
export class PaginationProbe {
  constructor(
    readonly pageReader: PageReader,
    readonly context: PageContext,
    readonly state: ReadonlyPaginationState,
  ) {}

  /**
   * Returns the pointers that may lead to a second page, or none if the list is complete. Unless `isRequired` is set,
   * it probes only if the row count is a plausible page size, or if an earlier probe found pagination.
   * Returns `undefined` if only a larger page size returns further rows.
   */
  async findPointers(cacheKey: string, isRequired: boolean): Promise<PagePointer[] | undefined> {
    const { plan, envelope } = this.context;
    const rowCount = envelope.rows.length;
    const cachedResult = resultCachesByPlan.get(plan)?.get(cacheKey);
    if (cachedResult && isCoveredByProbe({ ...cachedResult, ageMs: Date.now() - cachedResult.createdAt }, rowCount))
      return [];
    if (!isRequired && !cachedResult?.isPaginated && !isPlausiblePageSize(rowCount)) return [];

    const pointers = findSpeculativePointers(this.context).filter(
      ({ style }) => style !== "link" && style !== "cursor",
    );
    if (pointers.length === 0) return [];
    const furtherPointers = [
      ...["skip", "start"].flatMap((name) => buildOffsetPointers(this.context, name)),
      ...buildPageNumberPointers(this.context, "pageNumber"),
    ];
    // A declared parameter with such a name is a filter, as a `start` date is.
    for (const pointer of furtherPointers)
      if (!plan.queryParameterNames.includes(getPointerParameterName(pointer, pointer.style) ?? ""))
        pointers.push(pointer);
    const supportedPointers = await this.#findSupportedPointers(pointers);
    if (!supportedPointers) return undefined;
    const cache = resultCachesByPlan.get(plan) ?? new LRUCache({ max: MAX_CACHED_CALLERS, ttl: RESULT_TTL_MS });
    resultCachesByPlan.set(plan, cache);
    cache.set(cacheKey, { rowCount, isPaginated: supportedPointers.length > 0, createdAt: Date.now() });
    // A time bound is returned only if it has found further rows, so the list is incomplete if it fails.
    return supportedPointers.map((pointer) => ({
      ...pointer,
      isSpeculative: true,
      isEndProbe: pointer.style !== "timeBound",
    }));
  }

  /** Returns those of `pointers` whose parameter selects other rows than the first page. See `findPointers`. */
  async #findSupportedPointers(pointers: PagePointer[]): Promise<PagePointer[] | undefined> {
    const getName = (pointer: PagePointer): string => pointer.query[0]?.[0] ?? "";
    // The last pointer for each parameter is past the first page, whether positions start at 0 or at 1.
    const numericPointers = pointers.filter(({ style }) => style === "page" || style === "offset");
    const probes = [...new Map(numericPointers.map((pointer) => [getName(pointer), pointer])).values()];
    // One request with all parameters suffices for an API that ignores them.
    const { plan, envelope } = this.context;
    const sizePair = createQueryPair(plan.sizeParameter?.name ?? "limit", envelope.rows.length + 1);
    const combinedQuery = [...probes.flatMap(({ query }) => query), sizePair];
    const combinedResponse = await this.#peek({ style: "offset", query: combinedQuery });
    const isLonger = (combinedResponse?.rows.length ?? 0) > envelope.rows.length;
    if (!combinedResponse || isLonger || !(await this.#isFirstPage(combinedResponse))) {
      for (const probe of probes) {
        const candidates = pointers.filter((pointer) => getName(pointer) === getName(probe));
        if (await this.#isParameterSupported(candidates)) return candidates;
      }
      if (await this.#isTruncatedByPageSize({ style: "offset", query: [sizePair] })) return undefined;
    }
    const timeBoundPointers = pointers.filter(({ style }) => style === "timeBound");
    const response = timeBoundPointers[0] && (await this.#peek(timeBoundPointers[0]));
    const hasNewRows = response && (await this.#countKnownRows(response)) < response.rows.length;
    return hasNewRows ? timeBoundPointers : [];
  }

  /** Whether `sizePointer` returns more rows than the first page, which is requested again in case the list grew. */
  async #isTruncatedByPageSize(sizePointer: PagePointer): Promise<boolean> {
    const rowCount = (await this.#peek(sizePointer))?.rows.length ?? 0;
    if (rowCount <= this.context.envelope.rows.length) return false;
    return rowCount > ((await this.#peek(FIRST_PAGE_POINTER))?.rows.length ?? 0);
  }

  /** `candidates` are the pointers of one parameter, in ascending order. */
  async #isParameterSupported(candidates: PagePointer[]): Promise<boolean> {
    const response = await this.#peek(candidates.at(-1) as PagePointer);
    if (response) return !(await this.#isFirstPage(response));
    // An API that rejects page 2 and accepts page 1 has the parameter.
    return candidates.length > 1 && (await this.#peek(candidates[0] as PagePointer)) !== undefined;
  }

  #peek(pointer: PagePointer): Promise<Envelope | undefined> {
    return this.pageReader.peek(pointer, this.state);
  }

  /** Whether most rows of `response` are rows of the first page. The list may have changed between the requests. */
  async #isFirstPage(response: Envelope): Promise<boolean> {
    return (await this.#countKnownRows(response)) * 2 > response.rows.length;
  }

  /** Counts the rows of `response` that the first page has. */
  async #countKnownRows(response: Envelope): Promise<number> {
    const countMatches = (keySelector: RowKeySelector): number => {
      const knownKeys = new Set(getRowKeys(this.context.envelope, keySelector));
      return getRowKeys(response, keySelector).filter((key) => knownKeys.has(key)).length;
    };
    const { keySelector = "none" } = this.state;
    const matchCount = countMatches(keySelector);
    if (matchCount === response.rows.length || typeof keySelector !== "string") return matchCount;
    return countMatches(await this.#findStableFieldNames());
  }

  /** Requests the first page again, and returns the fields that are unchanged. Others may hold the current time. */
  async #findStableFieldNames(): Promise<string[]> {
    const { envelope } = this.context;
    const currentEnvelope = (await this.#peek(FIRST_PAGE_POINTER)) ?? envelope;
    const names = envelope.rows[0] ? envelope.json.getMembers(envelope.rows[0]).map(({ name }) => name) : [];
    return names.filter((name) => getRowKeys(envelope, [name]).join() === getRowKeys(currentEnvelope, [name]).join());
  }
}
