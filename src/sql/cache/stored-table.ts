/** A complete table with what is needed to revalidate it, and the rules for how long it may be used. */
import { createHash, randomUUID } from "node:crypto";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { MIB } from "../../core/units.ts";
import type { SqlSettingsFile } from "../../settings/sections/sql.ts";
import { isRecent, MAX_LOAD_AGE_MS, MAX_REUSE_MS, REUSE_TIME_PER_LOAD_TIME } from "../load/row-age.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import { getTableLists, type RoundRobinPosition } from "../refresh/sample-pages.ts";
import type { ReadClock } from "../refresh/watermark.ts";

/** Its times are `Date.now()` values. It is part of the stored format. */
export interface TableState {
  /** Two tables with the same version have the same rows, in any process. */
  version: string;
  /** For a sub-collection, the version of the table that supplied the parent keys. */
  parentVersion?: string;
  /** When the API last accepted the caller's credential for the list. */
  checkedAt: number;
  /** The last full load. */
  load: { startedAt: number; endedAt: number; durationMs: number; requestCount: number };
  clock: ReadClock;
  /** The page that the next revalidation samples. */
  rotation?: RoundRobinPosition;
  /** Changes were merged into the rows, so their order may differ from the API's. */
  isMerged?: boolean;
}

export interface StoredTable extends TableSnapshot {
  state: TableState;
}

/** A stored table whose rows may not have been read from the blob store. */
export type TableRecord = Omit<StoredTable, "id" | "revision" | "chunks" | "originalChunks">;

const MAX_TABLES_PER_SOURCE = 32;
const MAX_HASHED_BYTES = 4 * MIB;

export function isStoredTable(snapshot: TableSnapshot | undefined): snapshot is StoredTable {
  return snapshot !== undefined && "state" in snapshot && !snapshot.subset;
}

/** Returns whether revalidating `record` is allowed, and takes fewer requests than loading it. */
export function isWorthRevalidating(record: TableRecord): boolean {
  const { load, isMerged } = record.state;
  const lists = getTableLists(record);
  // If a row is in two of the lists, their totals do not show the row count.
  const areListsDisjoint = isMerged || lists.reduce((sum, { rowCount }) => sum + rowCount, 0) === record.rowCount;
  return areListsDisjoint && isRecent(load.startedAt, MAX_LOAD_AGE_MS) && load.requestCount > 2 * lists.length + 1;
}

/** Returns whether `record` was so slow to load that the sample check may replace another load. */
export function allowsSampleCheck({ state: { load, isMerged } }: TableRecord, settings: SqlSettingsFile): boolean {
  const isWithinReuseTime =
    isRecent(load.endedAt, load.durationMs * REUSE_TIME_PER_LOAD_TIME) && isRecent(load.startedAt, MAX_REUSE_MS);
  return settings.maxAgeSeconds === undefined && !isMerged && isWithinReuseTime;
}

export function hasSameArguments(left: { args: JsonObject }, right: { args: JsonObject }): boolean {
  return serializeArguments(left.args) === serializeArguments(right.args);
}

export function serializeArguments(args: JsonObject): string {
  return stringifyLosslessJson(Object.entries(args).sort(([left], [right]) => (left < right ? -1 : 1)));
}

/** Returns those of a source's `otherRecords` to evict when one more is added: the cheapest to load again. */
export function selectRecordsToEvict<Entry extends TableRecord>(otherRecords: Entry[]): Entry[] {
  const getValue = ({ state: { load } }: Entry): number =>
    isRecent(load.startedAt, MAX_LOAD_AGE_MS) ? load.requestCount : 0;
  return otherRecords
    .toSorted((left, right) => getValue(right) - getValue(left) || right.state.checkedAt - left.state.checkedAt)
    .slice(MAX_TABLES_PER_SOURCE - 1);
}

/**
 * Returns a version for `snapshot`. That of a small table depends only on its content, so that loading it again does
 * not invalidate its sub-collections.
 */
export function createTableVersion({ args, chunks, originalChunks = chunks }: TableSnapshot): string {
  if (originalChunks.reduce((sum, { bytes }) => sum + bytes.length, 0) > MAX_HASHED_BYTES) return randomUUID();
  const hash = createHash("sha256").update(serializeArguments(args));
  for (const { bytes, ...attributes } of originalChunks) hash.update(JSON.stringify(attributes)).update(bytes);
  return hash.digest("base64url");
}
