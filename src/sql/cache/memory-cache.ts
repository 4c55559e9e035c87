import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Caller } from "../../core/caller.ts";
import { DAY_MS, MIB } from "../../core/units.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { hasSameArguments, type StoredTable, selectRecordsToEvict, serializeArguments } from "./stored-table.ts";

/** Estimates of the memory that a table and each of its chunks use in addition to the row bytes. */
const TABLE_OVERHEAD_BYTES = 2000;
const CHUNK_OVERHEAD_BYTES = 200;
const MAX_TRACKED_CALLERS = 20_000;

/**
 * Holds recently used tables, whether or not they are current. `callerKey` restricts each to the credential and tenant
 * that loaded it.
 */
export class TableSnapshotCache {
  readonly #tables: LRUCache<string, StoredTable>;
  /** The keys of `#tables`, by caller and source. */
  readonly #keysByGroup = new Map<string, Set<string>>();
  readonly #expiredAtByCaller = new LRUCache<string, number>({ max: MAX_TRACKED_CALLERS });
  readonly #grantIdsByCaller = new LRUCache<string, string>({ max: MAX_TRACKED_CALLERS });

  constructor(limitMb: number) {
    this.#tables = new LRUCache({
      maxSize: limitMb * MIB,
      sizeCalculation: ({ chunks, originalChunks = [] }) =>
        [...new Set([...chunks, ...originalChunks])].reduce(
          (sum, { bytes }) => sum + bytes.length + CHUNK_OVERHEAD_BYTES,
          TABLE_OVERHEAD_BYTES,
        ),
      ttl: DAY_MS,
      ttlAutopurge: true,
      dispose: (_table, key) => {
        const groupKey = key.slice(0, key.lastIndexOf("\n"));
        const keys = this.#keysByGroup.get(groupKey);
        if (keys?.delete(key) && keys.size === 0) this.#keysByGroup.delete(groupKey);
      },
    });
  }

  /** Returns the caller's tables of `source`, one for each set of arguments. */
  list(callerKey: string, source: SqlTableSource): StoredTable[] {
    const keys = this.#keysByGroup.get(buildGroupKey(callerKey, source)) ?? [];
    return [...keys].flatMap((key) => this.#tables.peek(key) ?? []);
  }

  /** Returns the table that has `args`, and marks it as used. */
  get(callerKey: string, source: SqlTableSource, args: StoredTable["args"]): StoredTable | undefined {
    return this.#tables.get(buildTableKey(callerKey, source, args));
  }

  set(callerKey: string, source: SqlTableSource, table: StoredTable): void {
    const otherTables = this.list(callerKey, source).filter((otherTable) => !hasSameArguments(otherTable, table));
    for (const { args } of selectRecordsToEvict(otherTables)) this.delete(callerKey, source, args);
    const key = buildTableKey(callerKey, source, table.args);
    // A table that exceeds the limit is not added.
    if (!this.#tables.set(key, table).has(key)) return;
    const groupKey = buildGroupKey(callerKey, source);
    this.#keysByGroup.set(groupKey, (this.#keysByGroup.get(groupKey) ?? new Set<string>()).add(key));
  }

  delete(callerKey: string, source: SqlTableSource, args: StoredTable["args"]): void {
    this.#tables.delete(buildTableKey(callerKey, source, args));
  }

  /** Returns the time up to which a `checkedAt` of the caller's tables does not count, here or in the blob store. */
  getExpiredAt(callerKey: string): number {
    return this.#expiredAtByCaller.get(callerKey) ?? 0;
  }

  /** Makes every table of the caller need revalidation. */
  expireCaller(callerKey: string): void {
    this.#expiredAtByCaller.set(callerKey, Math.max(Date.now(), this.getExpiredAt(callerKey) + 1));
  }

  evictCaller(callerKey: string): void {
    this.expireCaller(callerKey);
    for (const key of [...this.#tables.keys()]) if (key.startsWith(`${callerKey}\n`)) this.#tables.delete(key);
  }

  /** Records the grant of `caller`, for `findGrantCallers`. */
  trackGrant({ identityKey, grantId }: Caller): void {
    if (grantId !== undefined) this.#grantIdsByCaller.set(identityKey, grantId);
  }

  /** Returns the keys of the callers that have loaded tables with the OAuth grant `grantId`. */
  findGrantCallers(grantId: string): string[] {
    return [...this.#grantIdsByCaller].flatMap(([callerKey, id]) => (id === grantId ? [callerKey] : []));
  }

  clear(): void {
    this.#tables.clear();
  }
}

function buildGroupKey(callerKey: string, source: SqlTableSource): string {
  return `${callerKey}\n${source.id}`;
}

function buildTableKey(callerKey: string, source: SqlTableSource, args: StoredTable["args"]): string {
  return `${buildGroupKey(callerKey, source)}\n${hash("sha256", serializeArguments(args), "base64url")}`;
}
