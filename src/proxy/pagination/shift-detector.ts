/**
 * Detects rows that shift between pages while a list is read. With page numbers or offsets, the deletion of a row that
 * was already read moves an unread row onto a page that was already read, and no later response shows that.
 *
 * Such a deletion also shifts every later page. The detector therefore reads the last page early, and at the end
 * requests it again, together with the pages that were read before it.
 */
import { CursorPageSampler, type PageSnapshot } from "./cursor-page-sampler.ts";
import { getNumberByRole } from "./envelope.ts";
import type { PageContext } from "./page-context.ts";
import type { PagePointer } from "./page-pointer.ts";
import type { PageReader } from "./page-reader.ts";
import { createPointerPredictor } from "./prefetch.ts";
import { getRowKeys } from "./row-keys.ts";
import type { IncompleteReason, ReadonlyPaginationState } from "./state.ts";

/** Up to this many pages, requesting all but the last again costs no more than reading the last page early. */
const MAX_SHORT_LIST_PAGES = 4;
/** Bounds the search for the last page of a list that has no total. */
const MAX_SEARCH_DISTANCE = 1024;

export class ShiftDetector {
  readonly #pageReader: PageReader;
  readonly #state: ReadonlyPaginationState;
  readonly #cursorSampler: CursorPageSampler;
  /** The pages to request again. */
  readonly #snapshots: PageSnapshot[] = [];
  /** The most recent page that has rows. It needs no check unless another page follows it. */
  #lastSnapshot?: PageSnapshot;
  #addressing?: "position" | "token" | "key";
  #hasReadAhead = false;
  #isRecordingFinished = false;

  /** `state` is the paginator's live state. A check that exceeds `limits.requestsPerCall` throws, as any request does. */
  constructor(pageReader: PageReader, state: ReadonlyPaginationState) {
    this.#pageReader = pageReader;
    this.#state = state;
    this.#cursorSampler = new CursorPageSampler(state);
  }

  /** Records a page that the paginator has accepted. */
  recordPage({ envelope, pointer }: PageContext): void {
    this.#cursorSampler.recordPage(envelope, pointer);
    // From here on, the deduplicator checks each page boundary.
    if (pointer.isOverlapping) this.#hasReadAhead = this.#isRecordingFinished = true;
    if (envelope.rows.length === 0 || this.#isRecordingFinished || this.#snapshots.length >= MAX_SHORT_LIST_PAGES)
      return;
    if (this.#lastSnapshot) this.#snapshots.push(this.#lastSnapshot);
    this.#lastSnapshot = { pointer, keys: getRowKeys(envelope, this.#state.keySelector ?? "none") };
  }

  /** Reads the last page of a long list, once. Call it before each page, with the `context` of the previous page. */
  async readAhead(context: PageContext): Promise<void> {
    const { nextPointers, totalCount, emittedRowCount, readPageCount, lastPageRowCount } = this.#state;
    const [nextPointer] = nextPointers;
    if (this.#hasReadAhead || !nextPointer || lastPageRowCount === 0) return;
    const isKeyset = nextPointer.style === "lastId" || nextPointer.style === "timeBound";
    const predictPointer = isKeyset ? undefined : createPointerPredictor(nextPointer, context);
    if (readPageCount <= 2 && this.#addressing !== "position")
      this.#addressing = predictPointer ? "position" : isKeyset ? "key" : "token";
    if (!predictPointer || nextPointers.length > 1 || nextPointer.isSpeculative) return;

    const pageCount = getNumberByRole(context.envelope, "pageCount") ?? 0;
    const reportedPageCount = pageCount > readPageCount ? pageCount - readPageCount : undefined;
    const remainingPageCount = totalCount
      ? Math.ceil((totalCount - emittedRowCount) / lastPageRowCount)
      : reportedPageCount;
    if (readPageCount + (remainingPageCount ?? 0) <= MAX_SHORT_LIST_PAGES || remainingPageCount === 0) return;
    this.#hasReadAhead = true;
    const snapshot = remainingPageCount
      ? await this.#readSnapshot(predictPointer(remainingPageCount - 1))
      : await this.#searchLastPage(predictPointer);
    if (!snapshot || !this.#lastSnapshot) return;
    this.#snapshots.push(this.#lastSnapshot, snapshot);
    this.#isRecordingFinished = true;
  }

  /**
   * Requests the recorded pages again, and returns why rows may be missing, if they may be. `hasSeenKey` tells whether
   * the paginator has returned a row with a key.
   */
  async findIncompleteReason(hasSeenKey: (key: string) => boolean): Promise<IncompleteReason | undefined> {
    if (this.#cursorSampler.hasUnexplainedDuplicate) return "duplicateRows";
    const readKeys = async (pointer: PagePointer): Promise<string[]> => (await this.#readSnapshot(pointer))?.keys ?? [];
    if (this.#addressing === "token")
      return (await this.#cursorSampler.hasShifted(readKeys, hasSeenKey)) ? "listChanged" : undefined;
    for (const { pointer, keys } of this.#addressing === "position" ? this.#snapshots : [])
      if (hasPageChanged(keys, await readKeys(pointer), Array.isArray(this.#state.keySelector))) return "listChanged";
    return undefined;
  }

  /** Finds the last page by exponential and then binary search. `predictPointer(0)` is the next page. */
  async #searchLastPage(predictPointer: (stepCount: number) => PagePointer): Promise<PageSnapshot | undefined> {
    let lastSnapshot: PageSnapshot | undefined;
    let lowerBound = -1;
    let upperBound = Number.POSITIVE_INFINITY;
    while (upperBound - lowerBound > 1 && lowerBound < MAX_SEARCH_DISTANCE) {
      const stepCount = Number.isFinite(upperBound) ? (lowerBound + upperBound) >> 1 : 2 * lowerBound + 2;
      const snapshot = await this.#readSnapshot(predictPointer(stepCount));
      // Past the end, some APIs repeat the first or the last page.
      const isNewPage = [lastSnapshot, this.#snapshots[0]].every((known) => known?.keys[0] !== snapshot?.keys[0]);
      if (!snapshot || !isNewPage) {
        upperBound = stepCount;
        continue;
      }
      lastSnapshot = snapshot;
      lowerBound = stepCount;
      if (snapshot.keys.length < this.#state.maxPageRowCount) break;
    }
    return lastSnapshot;
  }

  /** Returns `undefined` if the page at `pointer` is empty or is rejected. */
  async #readSnapshot(pointer: PagePointer): Promise<PageSnapshot | undefined> {
    const envelope = await this.#pageReader.peek(pointer, this.#state);
    return envelope?.rows.length
      ? { pointer, keys: getRowKeys(envelope, this.#state.keySelector ?? "none") }
      : undefined;
  }
}

/**
 * Whether a page that had `previousKeys` now has other rows at those positions. Appended rows are no change. Without
 * `hasKeyFields`, keys are content hashes. If all of those differ, the rows hold a volatile value such as the time.
 */
export function hasPageChanged(previousKeys: string[], currentKeys: string[], hasKeyFields: boolean): boolean {
  if (currentKeys.length < previousKeys.length) return true;
  if (previousKeys.every((key, index) => key === currentKeys[index])) return false;
  const currentKeySet = new Set(currentKeys);
  return hasKeyFields || previousKeys.some((key) => currentKeySet.has(key));
}
