const MAX_CACHED_KEYS = 5000;
const MAX_KEY_BYTES = 200;

/**
 * Caches the result of `predicate` for each JSON object key, looked up by the key's raw bytes. Rows repeat the same
 * keys, and decoding a key is slow.
 */
export class JsonKeyMatchCache {
  /** Keyed by a 30-bit hash, which V8 stores as a small integer. On a collision, the newer entry replaces the older. */
  readonly #entriesByHash = new Map<number, { bytes: Uint8Array; isMatch: boolean }>();

  constructor(readonly predicate: (name: string) => boolean) {}

  /** Returns `predicate` of the key in `json` from `start` to `end`, a range that includes the quotes. */
  matchesKey(json: Buffer, start: number, end: number): boolean {
    let hash = 0;
    for (let offset = start; offset < end; offset++)
      hash = (Math.imul(hash, 31) + (json[offset] as number)) & 0x3fffffff;
    const cachedEntry = this.#entriesByHash.get(hash);
    if (cachedEntry && equalsByteRange(cachedEntry.bytes, json, start, end)) return cachedEntry.isMatch;
    const isMatch = this.predicate(JSON.parse(json.toString("utf8", start, end)));
    if (this.#entriesByHash.size === MAX_CACHED_KEYS) this.#entriesByHash.clear();
    if (end - start <= MAX_KEY_BYTES)
      this.#entriesByHash.set(hash, { bytes: new Uint8Array(json.subarray(start, end)), isMatch });
    return isMatch;
  }
}

function equalsByteRange(keyBytes: Uint8Array, json: Buffer, start: number, end: number): boolean {
  if (keyBytes.length !== end - start) return false;
  for (let offset = start; offset < end; offset++) if (json[offset] !== keyBytes[offset - start]) return false;
  return true;
}
