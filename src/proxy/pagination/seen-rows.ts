import type { Span } from "../../core/json/json-text.ts";
import type { Envelope } from "./envelope.ts";
import type { PagePointer } from "./page-pointer.ts";

/** A page, with the key of each of its rows. */
export interface KeyedPage {
  envelope: Envelope;
  pointer: PagePointer;
  keys: string[];
}

/** `sameKey` means that an earlier row has the key, but different content. */
export type RowMatch = "none" | "sameKey" | "identical";

const CHECKSUM_RANGE = 2 ** 32;

/**
 * Records the key, a checksum and the page of each row that a paginator has read. Keys are indexed only when a look-up
 * is within their range, so a list that is sorted by its key needs no index.
 */
export class SeenRows {
  /** The most recent page. It is recorded only on the next look-up, so that a one-page call computes no checksums. */
  lastPage?: KeyedPage;
  #isLastPageRecorded = true;
  #minKey?: string;
  #maxKey?: string;
  #unindexedPages: { keys: string[]; checksums: Uint32Array; pageIndex: number }[] = [];
  readonly #pointers: PagePointer[] = [];
  /** For the first row with each key, `pageIndex * CHECKSUM_RANGE + checksum`. A number needs less memory than a pair. */
  readonly #entriesByKey = new Map<string, number>();
  /** `<checksum> <key>` of each further row that has one of those keys. */
  readonly #variants = new Set<string>();

  addPage(page: KeyedPage): void {
    this.#recordLastPage();
    this.lastPage = page;
    this.#isLastPageRecorded = false;
  }

  hasKey(key: string): boolean {
    return this.#findEntry(key) !== undefined;
  }

  /** Compares the row at `index` of `page` with the recorded rows. */
  matchRow({ envelope, keys }: KeyedPage, index: number): RowMatch {
    const key = keys[index] as string;
    const entry = this.#findEntry(key);
    if (entry === undefined) return "none";
    const checksum = computeRowChecksum(envelope, index);
    return entry % CHECKSUM_RANGE === checksum || this.#variants.has(`${checksum} ${key}`) ? "identical" : "sameKey";
  }

  /** Returns the pointer of the page that had the first row with `key`, which must have been recorded. */
  getPointer(key: string): PagePointer {
    return this.#pointers[Math.floor((this.#findEntry(key) as number) / CHECKSUM_RANGE)] as PagePointer;
  }

  #findEntry(key: string): number | undefined {
    this.#recordLastPage();
    if (isKeyLess(key, this.#minKey ?? key) || isKeyLess(this.#maxKey ?? key, key)) return undefined;
    if (this.#unindexedPages.length > 0) this.#indexPages();
    return this.#entriesByKey.get(key);
  }

  #recordLastPage(): void {
    if (this.#isLastPageRecorded || !this.lastPage) return;
    this.#isLastPageRecorded = true;
    const { envelope, pointer, keys } = this.lastPage;
    const checksums = new Uint32Array(keys.length);
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as string;
      checksums[index] = computeRowChecksum(envelope, index);
      if (this.#minKey === undefined || isKeyLess(key, this.#minKey)) this.#minKey = key;
      if (this.#maxKey === undefined || isKeyLess(this.#maxKey, key)) this.#maxKey = key;
    }
    this.#unindexedPages.push({ keys, checksums, pageIndex: this.#pointers.push(pointer) - 1 });
  }

  #indexPages(): void {
    for (const { keys, checksums, pageIndex } of this.#unindexedPages) {
      for (let index = 0; index < keys.length; index++) {
        const key = keys[index] as string;
        const checksum = checksums[index] as number;
        if (this.#entriesByKey.has(key)) this.#variants.add(`${checksum} ${key}`);
        else this.#entriesByKey.set(key, pageIndex * CHECKSUM_RANGE + checksum);
      }
    }
    this.#unindexedPages = [];
  }
}

/** Orders by length first, so that integers are in numeric order. */
function isKeyLess(left: string, right: string): boolean {
  return left.length === right.length ? left < right : left.length < right.length;
}

export function computeRowChecksum({ json, rows }: Envelope, index: number): number {
  return json.computeMaskedChecksum(rows[index] as Span);
}
