import type { Span } from "../../core/json/json-text.ts";
import { getRequestedPageSize } from "./page-context.ts";
import type { PagePointer } from "./page-pointer.ts";
import type { PageReader, PageResponse } from "./page-reader.ts";
import { compareWithLastRow, followsOmittedRows, matchRowsByContent, type RowComparison } from "./repeated-rows.ts";
import {
  computeKeyFingerprint,
  computeRowFingerprint,
  detectRowKey,
  getRowKeys,
  matchesRowKey,
  type RowKeySelector,
} from "./row-keys.ts";
import { computeRowChecksum, type KeyedPage, SeenRows } from "./seen-rows.ts";
import type { PaginationStateUpdate, ReadonlyPaginationState } from "./state.ts";

export interface DeduplicationResult {
  /** The rows that no earlier page had. Absent if the page is discarded. */
  newRows?: Span[];
  /** The page is discarded because it should overlap the previous page and does not, so rows may lie between them. */
  isDisjoint?: boolean;
  stateUpdate: PaginationStateUpdate;
}

/** Removes from each page the rows that an earlier page had. An equal key alone does not make a row a duplicate. */
export class RowDeduplicator {
  readonly #pageReader: PageReader;
  readonly #seenPageFingerprints = new Set<string>();
  readonly #seenRows = new SeenRows();
  /** Two different rows with the same key have been shown to exist at the same time. */
  #isKeyShared = false;
  /** Whether the previous cursor repeated the row that it names. */
  #isCursorInclusive?: boolean;

  constructor(pageReader: PageReader, initialState: ReadonlyPaginationState) {
    this.#pageReader = pageReader;
    for (const fingerprint of [initialState.firstPageFingerprint, initialState.lastPageFingerprint])
      if (fingerprint) this.#seenPageFingerprints.add(fingerprint);
  }

  hasSeenKey(key: string): boolean {
    return this.#seenRows.hasKey(key);
  }

  /**
   * Returns the new rows of `response`, which is the response to `pointer`, an entry of `state.nextPointers`. It may
   * request an earlier page again.
   */
  async filterNewRows(
    response: PageResponse,
    pointer: PagePointer,
    state: ReadonlyPaginationState,
  ): Promise<DeduplicationResult> {
    const { envelope } = response;
    const { json, rows } = envelope;
    const { skipRowCount = 0 } = state;
    const isTimeBound = pointer.style === "timeBound";
    if (rows.length === 0) {
      if (isTimeBound || pointer.isOverlapping) return { isDisjoint: true, stateUpdate: {} };
      return { newRows: [], stateUpdate: skipRowCount > 0 ? { incompleteReason: "listChanged" } : {} };
    }

    const detection = state.keySelector === undefined ? detectRowKey(envelope, this.#pageReader.plan) : undefined;
    const keySelector = detection?.keySelector ?? (state.keySelector as RowKeySelector);
    const keys = detection?.keys ?? getRowKeys(envelope, keySelector);
    const pageFingerprint = computeKeyFingerprint(`${keys.length},${keys[0]},${keys.at(-1)}`);
    if (this.#seenPageFingerprints.has(pageFingerprint) && skipRowCount === 0) return { stateUpdate: {} };

    const hasAlternativePointer = pointer !== state.nextPointers.at(-1);
    const isOffsetOneBased =
      pointer.style === "offset" &&
      !pointer.isOverlapping &&
      state.nextPointers[state.nextPointers.indexOf(pointer) + 1]?.query[0]?.[0] === pointer.query[0]?.[0] &&
      matchesRowKey(state.lastRowFingerprint, keys[0] as string);
    // Without a key, the repeated row may instead be a distinct row with equal content. Only the total can tell.
    if (isOffsetOneBased) return { stateUpdate: keySelector === "none" ? { hasDuplicates: true } : {} };

    const page: KeyedPage = { envelope, pointer: response.pointer, keys };
    const { isRepeated, stateUpdate } = await this.#compareRows(page, keySelector, state);
    if ((isTimeBound && skipRowCount === 0) || pointer.isOverlapping) {
      const hasLastRow = keys.some((key) => matchesRowKey(state.lastRowFingerprint, key));
      if (!isRepeated[0] || !hasLastRow) return { isDisjoint: true, stateUpdate: {} };
    }
    const newRows = rows.filter((_, index) => !isRepeated[index]);
    const repeatedRowCount = rows.length - newRows.length - skipRowCount;
    const requestedSize = getRequestedPageSize({ plan: this.#pageReader.plan, request: this.#pageReader.firstRequest });
    if (pointer.isOverlapping) {
      if (repeatedRowCount > 1) stateUpdate.hasDuplicates = true;
    } else if (skipRowCount === 0 && followsOmittedRows(page, isRepeated, state, requestedSize)) {
      stateUpdate.omittedRowCount = (state.omittedRowCount ?? 0) + repeatedRowCount;
    } else {
      if (newRows.length === 0 && skipRowCount === 0) return { stateUpdate };
      // If one of several pointers returns mostly known rows, it has selected the previous page, slightly changed.
      if (hasAlternativePointer && !isTimeBound && newRows.length * 2 < rows.length) return { stateUpdate };
      if (!this.#isRepetitionExpected(pointer, isRepeated, repeatedRowCount, state)) stateUpdate.hasDuplicates = true;
    }

    const distinctKeyCount =
      typeof keySelector === "string" ? keys.length : (detection?.distinctKeys ?? new Set(keys)).size;
    if (distinctKeyCount < keys.length) {
      const distinctRowCount = new Set(keys.map((key, index) => `${computeRowChecksum(envelope, index)} ${key}`)).size;
      this.#isKeyShared ||= distinctRowCount > distinctKeyCount;
      if (distinctRowCount < keys.length) stateUpdate.incompleteReason ??= "duplicateRows";
    }
    if (keySelector === "none") this.#seenRows.lastPage = page;
    else this.#seenRows.addPage(page);
    this.#seenPageFingerprints.add(pageFingerprint);
    stateUpdate.keySelector = keySelector;
    stateUpdate.skipRowCount = undefined;
    stateUpdate.firstPageFingerprint = state.firstPageFingerprint ?? pageFingerprint;
    stateUpdate.lastPageFingerprint = pageFingerprint;
    stateUpdate.lastRowFingerprint = computeRowFingerprint(json, rows.at(-1) as Span, keySelector);
    return { newRows, stateUpdate };
  }

  async #compareRows(
    page: KeyedPage,
    keySelector: RowKeySelector,
    state: ReadonlyPaginationState,
  ): Promise<RowComparison> {
    const { lastPage } = this.#seenRows;
    if (lastPage && keySelector === "none" && page.pointer.style === "timeBound")
      return { isRepeated: matchRowsByContent(page.keys, lastPage.keys), stateUpdate: {} };
    if (!lastPage || keySelector === "none") return compareWithLastRow(page, keySelector, state);

    const matches = page.keys.map((_, index) => this.#seenRows.matchRow(page, index));
    const conflictingKey = page.keys[matches.indexOf("sameKey")];
    const stateUpdate: PaginationStateUpdate = {};
    if (conflictingKey !== undefined && !this.#isKeyShared) {
      const isShared = await this.#isEarlierRowUnchanged(conflictingKey, keySelector, state);
      if (isShared === undefined) stateUpdate.hasDuplicates = true;
      this.#isKeyShared = isShared === true;
    }
    const isRepeated = matches.map((match) => match === "identical" || (match === "sameKey" && !this.#isKeyShared));
    return { isRepeated, stateUpdate };
  }

  /**
   * Requests the page of the earlier row with `key` again. If that row is unchanged, the later row with the same
   * key is another record, and not an update. Returns `undefined` if the API rejects the request.
   */
  async #isEarlierRowUnchanged(
    key: string,
    keySelector: RowKeySelector,
    state: ReadonlyPaginationState,
  ): Promise<boolean | undefined> {
    const pointer = this.#seenRows.getPointer(key);
    const envelope = await this.#pageReader.peek(pointer, state);
    if (!envelope) return undefined;
    const keys = getRowKeys(envelope, keySelector);
    const index = keys.indexOf(key);
    return index >= 0 && this.#seenRows.matchRow({ envelope, pointer, keys }, index) === "identical";
  }

  /**
   * A time bound repeats rows by design, and an inclusive cursor repeats one row on every page. Any other repeated
   * row means that the list has shifted, or that two records are identical.
   */
  #isRepetitionExpected(
    { style }: PagePointer,
    isRepeated: boolean[],
    repeatedRowCount: number,
    { skipRowCount }: ReadonlyPaginationState,
  ): boolean {
    if (style === "timeBound") return true;
    if ((style !== "cursor" && style !== "lastId") || skipRowCount) return repeatedRowCount === 0;
    const isInclusive = repeatedRowCount === 1 && isRepeated[0] === true;
    this.#isCursorInclusive ??= isInclusive;
    return isInclusive === this.#isCursorInclusive && (isInclusive || repeatedRowCount === 0);
  }
}
