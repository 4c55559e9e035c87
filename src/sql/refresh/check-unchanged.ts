/** The sample check for a table that cannot be refreshed. It can show a change, but cannot rule one out. */
import { getChunkArguments } from "../load/snapshot.ts";
import type { RowChunk } from "../worker-protocol.ts";
import { sliceChunkRows } from "./chunk-rows.ts";
import {
  getTableLists,
  type RevalidationContext,
  type RoundRobinPosition,
  readRoundRobinPage,
  readSamplePage,
  type SamplePage,
} from "./sample-pages.ts";

/**
 * Compares the totals, `firstPages` and the page at `samplePosition` with the table, whose rows must be in the API's order.
 * Returns the next position if they all match, and `undefined` otherwise.
 */
export async function checkListsUnchanged(
  context: RevalidationContext,
  firstPages: SamplePage[],
  samplePosition?: RoundRobinPosition,
): Promise<{ samplePosition?: RoundRobinPosition } | undefined> {
  const { chunks } = context.table;
  const rowCounts = getTableLists(context.table).map(({ rowCount }) => rowCount);

  async function matchesTable({ listIndex, startIndex, rows, totalCount, nextState }: SamplePage): Promise<boolean> {
    const listStartIndex = rowCounts.slice(0, listIndex).reduce((sum, rowCount) => sum + rowCount, 0);
    const rowCount = rowCounts[listIndex];
    if ((totalCount ?? rowCount) !== rowCount || (!nextState && startIndex + rows.length !== rowCount)) return false;
    return areRowsEqual(rows, await sliceChunkRows(chunks, listStartIndex + startIndex, rows.length));
  }

  for (const page of firstPages) if (!(await matchesTable(page))) return undefined;
  const next = await readRoundRobinPage(context, firstPages, samplePosition);
  return !next.page || (await matchesTable(next.page)) ? { samplePosition: next.samplePosition } : undefined;
}

/** Compares the first pages of two lists of a sub-collection with the table: that of the first parent, and one chosen round-robin. */
export async function checkSubCollectionUnchanged(
  context: RevalidationContext,
  samplePosition?: RoundRobinPosition,
): Promise<{ samplePosition: RoundRobinPosition } | undefined> {
  const { table } = context;
  const chunksByParent = new Map<string | undefined, RowChunk[]>();
  for (const chunk of table.chunks)
    chunksByParent.set(chunk.pathArgsJson, [...(chunksByParent.get(chunk.pathArgsJson) ?? []), chunk]);
  const lists = [...chunksByParent.values()];
  const [tableList, secondList] = getTableLists(table);
  if (!tableList || secondList || lists.length === 0) return undefined;
  const roundRobinIndex = (samplePosition?.listIndex ?? 1) % lists.length;
  for (const listIndex of new Set([0, roundRobinIndex])) {
    const chunks = lists[listIndex] as RowChunk[];
    const args = getChunkArguments({ ...table, args: tableList.args }, chunks[0] as RowChunk);
    const { rows, totalCount, nextState } = await readSamplePage(context, args, listIndex);
    const storedRows = await sliceChunkRows(chunks, 0, Number.POSITIVE_INFINITY);
    const hasSameTotal = (totalCount ?? storedRows.length) === storedRows.length;
    if (!hasSameTotal || !areRowsEqual(rows, nextState ? storedRows.slice(0, rows.length) : storedRows))
      return undefined;
  }
  return { samplePosition: { listIndex: roundRobinIndex + 1 } };
}

function areRowsEqual(rows: Buffer[], otherRows: Buffer[]): boolean {
  return rows.length === otherRows.length && rows.every((row, index) => row.equals(otherRows[index] as Buffer));
}
