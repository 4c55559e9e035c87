/** Reads again the rows that can change while their modification time does not. */
import { ArgumentParser } from "../../namespaces/arguments/argument-parser.ts";
import type { PaginationState } from "../../proxy/pagination/state.ts";
import type { RowChanges } from "./merge-changes.ts";
import type { RowIndex } from "./row-index.ts";
import { getTableLists, type RevalidationContext, type RoundRobinPosition, readSamplePage } from "./sample-pages.ts";
import type { SyncPlan } from "./sync-plan.ts";

/**
 * Adds to `changes` the page at `savedState`, or else the first page, of the rows that `recheck` selects, and returns
 * where the next refresh continues. Returns `unproven` if the table must be loaded again instead.
 */
export async function recheckRows(
  context: RevalidationContext,
  { recheck }: SyncPlan,
  index: RowIndex,
  changes: RowChanges,
  savedState: PaginationState | undefined,
): Promise<Pick<RoundRobinPosition, "recheckState"> | "unproven" | undefined> {
  if (!recheck) return undefined;
  const recheckArgs = new ArgumentParser(context.source.endpoint.inputs).normalizeArguments(recheck);
  const [list, secondList] = getTableLists(context.table);
  // Replacing one of the table's own arguments would add rows that are not in the table.
  if (!list || secondList || Object.keys(recheckArgs).some((name) => name in list.args)) return "unproven";
  const resumeState = savedState && { ...savedState, incompleteReason: undefined };
  const page = await readSamplePage(context, { ...list.args, ...recheckArgs }, 0, resumeState);
  for (const bytes of page.rows) {
    const row = index.parseRow(Buffer.from(bytes));
    if (!row) return "unproven";
    context.fetcher.call.memory.reserve(bytes.length);
    changes.set(row.key, { ...row, isDeleted: false });
  }
  return { recheckState: page.nextState };
}
