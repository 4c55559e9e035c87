/**
 * Checks a list with opaque cursors for shifted rows. Such a cursor may be an offset, and it cannot be predicted, so a
 * deletion shows only on the pages between the deleted row and the page that was being read at that time.
 */
import type { Span } from "../../core/json/json-text.ts";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import type { Envelope } from "./envelope.ts";
import type { PagePointer } from "./page-pointer.ts";
import { getRowKeys } from "./row-keys.ts";
import type { ReadonlyPaginationState } from "./state.ts";

export interface PageSnapshot {
  pointer: PagePointer;
  keys: string[];
}

interface PageBoundary {
  pageIndex: number;
  page: PageSnapshot;
  nextPage: PageSnapshot;
}

const MAX_SAMPLED_PAGES = 5;
const TOKEN_SEPARATOR_PATTERN = /[^\w-]+/;

/** Retains evenly spaced pages of a list of unknown length, and requests them again at its end. */
export class CursorPageSampler {
  #boundaries: PageBoundary[] = [];
  #sampleInterval = 1;
  #pageCount = 0;
  #lastPage?: { envelope: Envelope; pointer: PagePointer };
  /** Every cursor so far contains the key of the row before it, so no row can shift past it. */
  #isKeyset = true;

  /** `state` is the paginator's live state. */
  constructor(readonly state: ReadonlyPaginationState) {}

  /**
   * Whether a row was dropped at the only page boundary, and nothing shows that it was one record. An inclusive cursor
   * is recognized by its key or by a second boundary, and a total confirms the row count.
   */
  get hasUnexplainedDuplicate(): boolean {
    const { receivedRowCount, emittedRowCount, totalCount, candidateTotal } = this.state;
    const isCountConfirmed = (totalCount ?? candidateTotal) === emittedRowCount;
    const isOpaqueBoundary = this.#pageCount === 2 && this.#lastPage?.pointer.style === "cursor" && !this.#isKeyset;
    return isOpaqueBoundary && receivedRowCount > emittedRowCount && !isCountConfirmed;
  }

  /** Records the page in `envelope`, which `pointer` selected and which `state` already counts. */
  recordPage(envelope: Envelope, pointer: PagePointer): void {
    if (envelope.rows.length === 0) return;
    const previousPage = this.#lastPage;
    const pageIndex = this.#pageCount++ - 1;
    this.#lastPage = { envelope, pointer };
    if (!previousPage || (pointer.style !== "cursor" && pointer.style !== "link")) return;
    this.#isKeyset &&= this.#containsLastKey(pointer, previousPage.envelope, envelope.rows.length);
    if (pageIndex % this.#sampleInterval !== 0) return;
    const { keySelector = "none" } = this.state;
    this.#boundaries.push({
      pageIndex,
      page: { pointer: previousPage.pointer, keys: getRowKeys(previousPage.envelope, keySelector) },
      nextPage: { pointer, keys: getRowKeys(envelope, keySelector) },
    });
    if (this.#boundaries.length <= MAX_SAMPLED_PAGES) return;
    this.#sampleInterval *= 2;
    this.#boundaries = this.#boundaries.filter((boundary) => boundary.pageIndex % this.#sampleInterval === 0);
  }

  /** `readKeys` requests a page again. `hasSeenKey` tells whether the paginator has returned a row with a key. */
  async hasShifted(
    readKeys: (pointer: PagePointer) => Promise<string[]>,
    hasSeenKey: (key: string) => boolean,
  ): Promise<boolean> {
    const { totalCount, keySelector } = this.state;
    // A total shows a deletion by itself.
    const checkCount =
      totalCount === undefined && !this.#isKeyset ? MAX_SAMPLED_PAGES : Number(Array.isArray(keySelector));
    let isCursorStable = this.#isKeyset;
    for (const { page, nextPage } of this.#boundaries.slice(0, checkCount)) {
      const currentKeys = await readKeys(page.pointer);
      const isKnownKey = (key: string): boolean =>
        hasSeenKey(key) || page.keys.includes(key) || nextPage.keys.includes(key);
      if (hasSkippedRow(currentKeys, isKnownKey)) return true;
      const lastKey = currentKeys.at(-1);
      if (isCursorStable || lastKey === undefined || page.keys.includes(lastKey) || !isKnownKey(lastKey)) continue;
      // A row has moved up from a later page. If the cursor is an offset, the next page has lost its first row.
      const nextKeys = await readKeys(nextPage.pointer);
      if (nextKeys.length > 0 && nextKeys[0] !== nextPage.keys[0]) return true;
      isCursorStable = true;
    }
    return false;
  }

  /** Whether `pointer`, as it is or decoded from base64, has the key of the last row of `previousPage`. */
  #containsLastKey({ query }: PagePointer, previousPage: Envelope, pageRowCount: number): boolean {
    const { keySelector, receivedRowCount } = this.state;
    const { json, rows } = previousPage;
    const keyName = Array.isArray(keySelector) ? keySelector[0] : undefined;
    const keySpan = keyName === undefined ? undefined : json.findMember(rows.at(-1) as Span, keyName);
    if (!keySpan) return false;
    const key = json.getUnmaskedText(keySpan);
    const text = query
      .map(([, value]) => decodeQueryComponent(value))
      .map((token) => `${token} ${Buffer.from(token, "base64")}`)
      .join(" ");
    // Sequential ids equal the offset, unless the cursor labels its value as an id.
    const mayBeOffset = Math.abs(Number(key) - (receivedRowCount - pageRowCount)) <= 1 && !/id\b/i.test(text);
    return !mayBeOffset && text.split(TOKEN_SEPARATOR_PATTERN).includes(key);
  }
}

/** Whether a page now ends with a row that was never read, after rows that were. Rows inserted at the start are new. */
export function hasSkippedRow(currentKeys: string[], hasSeenKey: (key: string) => boolean): boolean {
  return currentKeys.some(hasSeenKey) && !hasSeenKey(currentKeys.at(-1) as string);
}
