import { setImmediate } from "node:timers/promises";
import { type JsonObject, parseLosslessJson } from "../../core/json/lossless.ts";
import { getChunkBytes, parseChunkRows } from "../chunks.ts";
import type { RowChunk } from "../worker-protocol.ts";
import type { TableSubset } from "./fetch-plan.ts";

export interface FetchedTableRows {
  chunks: RowChunk[];
  rowCount: number;
  /** Set if the load stopped at a row limit, before the end of the list. It is infinite if the API reports no total. */
  unreadPageCount?: number;
}

/** The rows of a snapshot that have been received so far. */
export interface PartialTableSnapshot extends FetchedTableRows {
  id: number;
  /** Changes when nested lists are completed in `chunks`, which makes the tables that a worker built from them stale. */
  revision?: number;
  /** Set if the load omitted rows that `args` select. Such a snapshot must never be cached or stored as a table. */
  subset?: TableSubset;
}

/** One of the lists whose rows make up a table. */
export interface TableList {
  args: JsonObject;
  rowCount: number;
}

/** A row of a table source, with the arguments of the request that returned it. */
export interface SourceRow {
  row: JsonObject;
  args: JsonObject;
}

/** The rows of one table source at the time of a fetch. Immutable. */
export interface TableSnapshot extends PartialTableSnapshot {
  /** The arguments that select the rows, including filters from the WHERE clause. They are part of the cache key. */
  args: JsonObject;
  /** `args` plus the values that bypassed default filters. An array for a scalar parameter was sent value by value. */
  sentArgs?: JsonObject;
  /** The API's defaults that were not bypassed, by argument name. */
  apiDefaults?: JsonObject;
  /** The fields that were requested. Absent when the rows have all fields. */
  fields?: string[];
  /** The path of each child table or list column whose nested lists are known to be complete. */
  completedNestedPaths: string[];
  /** The rows as the list sent them. Set only if `chunks` has items that other requests supplied. */
  originalChunks?: RowChunk[];
  /** Each list that was read to bypass default filters. Absent if the rows are those of `args`. */
  lists?: TableList[];
  /** The tools through which nested lists were fetched. */
  continuationToolNames: string[];
  /** For a sub-collection, the snapshot that supplied the parent keys. */
  parentSnapshotId?: number;
  /** Set if some rows came from a checkpoint. Those of an outdated one must be refreshed before a query reads them. */
  resumedCheckpoint?: "recent" | "outdated";
  requestCount: number;
  fetchedAt: Date;
}

let lastSnapshotId = 0;

/** Returns an id that is unique in the process. A worker reuses a table that it has built for the same id. */
export function createSnapshotId(): number {
  return ++lastSnapshotId;
}

/** Returns the arguments with which the rows of `chunk`, a chunk of `snapshot`, were fetched. */
export function getChunkArguments({ args }: TableSnapshot, { pathArgsJson }: RowChunk): JsonObject {
  return pathArgsJson === undefined
    ? args
    : { ...args, ...(parseLosslessJson(Buffer.from(pathArgsJson)) as JsonObject) };
}

/**
 * Parses the rows of `snapshot`, and yields each with the arguments of its request. Unlike other row parsing, this runs
 * in the server process, so it yields to the event loop after each chunk.
 */
export async function* iterateSnapshotRows(snapshot: TableSnapshot): AsyncGenerator<SourceRow> {
  for (const chunk of snapshot.chunks) {
    const args = getChunkArguments(snapshot, chunk);
    for (const row of parseChunkRows(getChunkBytes(chunk))) yield { row, args };
    await setImmediate();
  }
}
