/**
 * Returns the `LRUCache` options for at most `maxEntryCount` entries. The `max` option would allocate all of them at
 * once, which costs milliseconds at start-up and megabytes in a server with few callers.
 */
export function limitEntryCount(maxEntryCount: number): { maxSize: number; sizeCalculation(): number } {
  return { maxSize: maxEntryCount, sizeCalculation: () => 1 };
}
