/** Predicts the pointers of later pages, so that those pages can be requested concurrently. */
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { getQueryValue } from "../request/api-request.ts";
import type { QueryPair } from "../request/parameter-styles.ts";
import type { PageContext } from "./page-context.ts";
import type { PagePointer } from "./page-pointer.ts";
import type { ReadonlyPaginationState } from "./state.ts";

/** The query parameter of a pointer that increases by `increment` from one page to the next. */
interface PageCounter {
  pair: QueryPair;
  increment: number;
}

const SIZE_NAME_PATTERN = /size|limit|per|top|max/i;
/** Matches names that end in `page`, `pageNumber` or `page[number]`, with the brackets percent-encoded or not. */
const PAGE_NUMBER_NAME_PATTERN = /page(%5B|\[)?(number)?(%5D|])?$/i;

/**
 * Returns the pointers of up to `maxPageCount` pages that hold the next `rowCount` rows. Returns none if one page is
 * sufficient, if the next pointer is uncertain, or if it has no page number or offset.
 */
export function getPrefetchPointers(
  context: PageContext,
  { nextPointers, lastPageRowCount }: ReadonlyPaginationState,
  rowCount: number,
  maxPageCount: number,
): PagePointer[] {
  const [nextPointer] = nextPointers;
  if (!nextPointer || nextPointers.length > 1 || nextPointer.isSpeculative || lastPageRowCount === 0) return [];
  const pageCount = Math.min(Math.ceil(rowCount / lastPageRowCount), maxPageCount);
  const predictPointer = pageCount > 1 ? createPointerPredictor(nextPointer, context) : undefined;
  return predictPointer ? Array.from({ length: pageCount }, (_, stepCount) => predictPointer(stepCount)) : [];
}

/**
 * Returns a function that builds the pointer `stepCount` pages after `nextPointer`, or `undefined` if `nextPointer`
 * has no page number or offset.
 */
export function createPointerPredictor(
  nextPointer: PagePointer,
  context: PageContext,
): ((stepCount: number) => PagePointer) | undefined {
  const counter = findPageCounter(nextPointer, context);
  return counter && ((stepCount) => advancePointer(nextPointer, counter, stepCount));
}

/** Identifies a page number by its name, or else an offset or a page number by its value. */
function findPageCounter(
  { style, query, isOverlapping }: PagePointer,
  { envelope, readPageCount, receivedRowCount, firstRequest, plan }: PageContext,
): PageCounter | undefined {
  const numericPairs = query.filter(([name, value]) => /^\d{1,15}$/.test(value) && !SIZE_NAME_PATTERN.test(name));
  const namedPagePair = numericPairs.find(
    ([name]) => style === "page" || decodeQueryComponent(name) === plan.page || PAGE_NUMBER_NAME_PATTERN.test(name),
  );
  if (namedPagePair) return { pair: namedPagePair, increment: 1 };
  const callerOffset = Number(plan.offset && getQueryValue(firstRequest.query, plan.offset)) || 0;
  const nextOffset = callerOffset + receivedRowCount;
  const offsetPair = numericPairs.find(([, value]) => style === "offset" || Number(value) === nextOffset);
  if (offsetPair) return { pair: offsetPair, increment: envelope.rows.length - (isOverlapping ? 1 : 0) };
  const pagePair = numericPairs.find(([, value]) => Number(value) === readPageCount + 1);
  return pagePair && { pair: pagePair, increment: 1 };
}

function advancePointer(pointer: PagePointer, counter: PageCounter, stepCount: number): PagePointer {
  const [name, value] = counter.pair;
  const advancedPair: QueryPair = [name, String(Number(value) + stepCount * counter.increment)];
  return { ...pointer, query: pointer.query.map((pair) => (pair === counter.pair ? advancedPair : pair)) };
}
