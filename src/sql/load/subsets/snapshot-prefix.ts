import { scanJson } from "../../../core/json/scanner.ts";
import { getChunkBytes } from "../../chunks.ts";
import { MAX_UNPRUNED_TABLE_ROWS, type RowChunk } from "../../worker-protocol.ts";
import type { TableFetchPlan } from "../fetch-plan.ts";
import type { TableSnapshot } from "../snapshot.ts";

/** Cached rows cost no request, so column types are inferred from at least this many. */
const MIN_PREFIX_ROWS = 1000;

/**
 * Returns the first rows of the cached `snapshot` if `fetchPlan` has a row limit, so that neither the server nor a
 * worker parses the others. A small table is returned as it is.
 */
export function selectSnapshotPrefix(snapshot: TableSnapshot, { subset }: TableFetchPlan): TableSnapshot {
  if (subset?.rowLimit === undefined) return snapshot;
  const rowLimit = Math.max(subset.rowLimit, MIN_PREFIX_ROWS);
  if (snapshot.rowCount <= Math.max(rowLimit, MAX_UNPRUNED_TABLE_ROWS)) return snapshot;
  const chunks: RowChunk[] = [];
  let rowCount = 0;
  for (const chunk of snapshot.chunks) {
    if (rowCount === rowLimit) break;
    const bytes = getChunkBytes(chunk);
    const json = scanJson(bytes);
    const rows = json.getElements(json.root);
    const lastRow = rows[rowLimit - rowCount - 1];
    rowCount = Math.min(rowLimit, rowCount + rows.length);
    chunks.push(
      lastRow
        ? { ...chunk, bytes: Buffer.concat([bytes.subarray(0, lastRow.end), Buffer.from("]")]), isCompressed: false }
        : chunk,
    );
  }
  return { ...snapshot, chunks, rowCount, subset };
}
