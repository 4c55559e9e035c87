import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { findFieldsByRole } from "./envelope.ts";
import { isPlausiblePageSize } from "./has-more.ts";
import type { PageContext } from "./page-context.ts";
import { createPagePointer, type PagePointer } from "./page-pointer.ts";
import type { ReadonlyPaginationState } from "./state.ts";

/**
 * Lowers the offset after each full page by one, so that the next page starts with a row that was already read. If it
 * does not, rows have shifted between the two requests.
 */
export class OffsetOverlap {
  /** Whether the API accepts such offsets. Some require a multiple of the page size. */
  #isSupported?: boolean;
  #hasAttempted = false;

  /** Returns the pointers to try instead of `nextPointers`, which follow the page in `context`. */
  apply(
    nextPointers: PagePointer[],
    { pointer, envelope }: PageContext,
    { keySelector, lastPageRowCount, maxPageRowCount, totalCount = 0, emittedRowCount }: ReadonlyPaginationState,
    remainingRequestCount: number,
  ): PagePointer[] {
    if (this.#hasAttempted) this.#isSupported ??= pointer.isOverlapping === true;
    const [nextPointer] = nextPointers;
    const isCertainOffset = nextPointers.length === 1 && nextPointer?.style === "offset" && !nextPointer.isSpeculative;
    const isFullPage = lastPageRowCount === maxPageRowCount && isPlausiblePageSize(lastPageRowCount);
    if (!isCertainOffset || !isFullPage || this.#isSupported === false || !Array.isArray(keySelector))
      return nextPointers;
    const requiredRequestCount = Math.ceil((totalCount - emittedRowCount) / (lastPageRowCount - 1));
    // Overlapping pages would reach a reported page count before the last row.
    const hasPageCount = findFieldsByRole(envelope, "pageCount").length > 0;
    if (hasPageCount || (!this.#isSupported && requiredRequestCount >= remainingRequestCount)) return nextPointers;

    this.#hasAttempted = true;
    const [name = "", offset] = nextPointer.query.flat().map(decodeQueryComponent);
    const overlappingPointer = { ...createPagePointer("offset", name, Number(offset) - 1), isOverlapping: true };
    return this.#isSupported ? [overlappingPointer] : [overlappingPointer, nextPointer];
  }
}
