/** Decides whether a page with no new rows means that the list has ended, or that the API ignored the pointer. */
import { createQueryPair } from "../request/api-request.ts";
import { isPlausiblePageSize } from "./has-more.ts";
import { getPointerParameterName, type PagePointer } from "./page-pointer.ts";
import type { PageReader } from "./page-reader.ts";
import { getRowKey, matchesRowKey } from "./row-keys.ts";
import type { ReadonlyPaginationState } from "./state.ts";

export interface DuplicatePage {
  /** The entry of `state.nextPointers` that returned the page. */
  pointer: PagePointer;
  rowCount: number;
  /** `pointer` sets a lower time bound, such as `since`. */
  isLowerTimeBound?: boolean;
  /** The state, which does not count the duplicate page. */
  state: ReadonlyPaginationState;
}

export interface DuplicatePageRule {
  name: string;
  matches(page: DuplicatePage): boolean;
  action: "endList" | "tryNextPointer" | "probePageNumber";
}

/** The first rule that matches decides. */
export const DUPLICATE_PAGE_RULES: readonly DuplicatePageRule[] = [
  { name: "moreRowsReported", matches: ({ state }) => state.hasMoreReported, action: "tryNextPointer" },
  {
    // A full first page in ascending order may hold the latest rows of the list, and not the earliest.
    name: "earlierRowsMayExist",
    matches: ({ isLowerTimeBound = false, state }) =>
      isLowerTimeBound && state.readPageCount === 1 && isPlausiblePageSize(state.lastPageRowCount),
    action: "tryNextPointer",
  },
  {
    // The API applied the bound, and had room for further rows after those that the bound repeats.
    name: "timeBoundExhausted",
    matches: ({ pointer, rowCount, state }) => pointer.style === "timeBound" && rowCount < state.maxPageRowCount,
    action: "endList",
  },
  { name: "speculativePointer", matches: ({ pointer }) => pointer.isSpeculative === true, action: "tryNextPointer" },
  {
    // Some APIs repeat the last page for every position past the end.
    name: "previousPageWasPartial",
    matches: ({ state }) => state.lastPageRowCount < state.maxPageRowCount,
    action: "endList",
  },
  {
    // Some APIs paginate only if a page number is sent, and otherwise return all rows.
    name: "firstResponseWasUnpaginated",
    matches: (page) => isFirstPageRepeated(page) && page.rowCount < page.state.lastPageRowCount,
    action: "endList",
  },
  {
    // A filter such as `since_id` returns the earlier rows of a partial page that is not in ascending order.
    name: "lastIdFiltersPartialPage",
    matches: ({ pointer, rowCount, state: { readPageCount, lastPageRowCount, pageSize = 0 } }) =>
      pointer.style === "lastId" &&
      readPageCount === 1 &&
      rowCount < lastPageRowCount &&
      lastPageRowCount < pageSize &&
      !isPlausiblePageSize(lastPageRowCount),
    action: "endList",
  },
  {
    name: "onlyPageRepeated",
    matches: (page) => isFirstPageRepeated(page) && page.pointer === page.state.nextPointers.at(-1),
    action: "probePageNumber",
  },
  { name: "inconclusive", matches: () => true, action: "tryNextPointer" },
];

function isFirstPageRepeated({ pointer, state }: DuplicatePage): boolean {
  return state.readPageCount <= 1 && pointer.style === "page";
}

export function findDuplicatePageRule(page: DuplicatePage): DuplicatePageRule {
  // The last rule always matches.
  return DUPLICATE_PAGE_RULES.find((rule) => rule.matches(page)) as DuplicatePageRule;
}

/** Applies DUPLICATE_PAGE_RULES to `page`. It may send one more request through `pageReader`. */
export async function isDuplicatePageEndOfList(page: DuplicatePage, pageReader: PageReader): Promise<boolean> {
  const parameterName = getPointerParameterName(page.pointer, "timeBound");
  const timeBound = pageReader.plan.timeBoundParameters?.find(({ name }) => name === parameterName);
  const { action } = findDuplicatePageRule({ ...page, isLowerTimeBound: timeBound?.bound === "lower" });
  return action === "probePageNumber" ? probePageNumberSupport(page, pageReader) : action === "endList";
}

/**
 * Requests the same page number with a page size of `rowCount - 1`. An API that supports the page number then returns
 * only the last row, which proves that the first page was the complete list.
 */
async function probePageNumberSupport(
  { pointer, rowCount, state }: DuplicatePage,
  pageReader: PageReader,
): Promise<boolean> {
  const { sizeParameter } = pageReader.plan;
  if (!sizeParameter || rowCount < 2) return false;
  const query = [...pointer.query, createQueryPair(sizeParameter.name, rowCount - 1)];
  const response = await pageReader.read({ ...pointer, query, isSpeculative: true }, state);
  if (typeof response === "string") return false;
  pageReader.release(response);
  const { json, rows } = response.envelope;
  const [row] = rows;
  if (!row || rows.length > 1) return false;
  return matchesRowKey(state.lastRowFingerprint, getRowKey(json, row, state.keySelector ?? "none"));
}
