/** Reads single pages of a stored table's lists, to compare them with the stored rows. */
import { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import type { ListPage } from "../../proxy/pagination/paginator.ts";
import type { PaginationState } from "../../proxy/pagination/state.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { buildTableRequest } from "../load/fetch-plan.ts";
import type { TableList, TableSnapshot } from "../load/snapshot.ts";
import type { TableFetcher } from "../load/table-fetcher.ts";
import { TupleRowConverter } from "../load/tuple-rows.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";

export interface RevalidationContext {
  source: SqlTableSource;
  table: TableSnapshot;
  fetcher: TableFetcher;
}

export interface SamplePage {
  listIndex: number;
  /** The position of the first of `rows` in its list. */
  startIndex: number;
  rows: Buffer[];
  totalCount?: number;
  /** The state from which the next page is read. Absent after the last page. */
  nextState?: PaginationState;
}

/**
 * The page that the next revalidation compares. Successive revalidations cycle through all pages.
 * Without `state`, it is the second page of the list.
 */
export interface RoundRobinPosition {
  listIndex: number;
  state?: PaginationState;
  /** The next page of the rows of `sync.recheck`. Without it, that is their first page. */
  recheckState?: PaginationState;
}

/** Returns the arguments and the row count of each list that was read for `table`. */
export function getTableLists(table: Pick<TableSnapshot, "lists" | "args" | "rowCount">): TableList[] {
  return table.lists ?? [{ args: table.args, rowCount: table.rowCount }];
}

/** Builds the request, without pagination, for the list of the table that has `args`. */
export function buildListRequest({ source, table, fetcher }: RevalidationContext, args: JsonObject): ApiRequest {
  return buildTableRequest(source, { ...args, _fields: table.fields }, fetcher.apiClient, fetcher.call.caller);
}

/** Returns the JSON of each row of `page`, in the form in which a load stores it. */
export function getPageRows(page: ListPage, converter: TupleRowConverter): Buffer[] {
  return converter.convertRows(page) ?? page.rows.map((row) => page.envelope.json.getMaskedBytes(row));
}

/** Returns whether `error` shows that the API rejects the request itself, so that repeating it cannot help. */
export function isRequestRejection(error: unknown): boolean {
  return (
    error instanceof CallError && error.kind === "api" && [400, 404, 410, 422, 501].includes(error.data.status ?? 0)
  );
}

/** Reads the page at `resumeState`, or else the first page, of the list that has `args`. */
export async function readSamplePage(
  context: RevalidationContext,
  args: JsonObject,
  listIndex: number,
  resumeState?: PaginationState,
): Promise<SamplePage> {
  const { source, fetcher } = context;
  const options = { requestedRowCount: Number.POSITIVE_INFINITY, resumeState };
  const paginator = fetcher.createPaginator(source, buildListRequest(context, args), options);
  try {
    const page = await paginator.next();
    return {
      listIndex,
      startIndex: resumeState?.emittedRowCount ?? 0,
      rows: page ? getPageRows(page, new TupleRowConverter(source)) : [],
      totalCount: paginator.totalCount,
      nextState: paginator.hasEnded ? undefined : { ...paginator.createCheckpoint(Number.POSITIVE_INFINITY) },
    };
  } finally {
    paginator.close();
  }
}

/** Reads the first page of each list of the table. With `savedState`, it reads that page of the only list instead. */
export async function readFirstPages(
  context: RevalidationContext,
  savedState?: PaginationState,
): Promise<SamplePage[]> {
  const pages: SamplePage[] = [];
  const resumeState = savedState && { ...savedState, incompleteReason: undefined };
  for (const [listIndex, { args }] of getTableLists(context.table).entries())
    pages.push(await readSamplePage(context, args, listIndex, resumeState));
  return pages;
}

/** Reads the page at `samplePosition`, and returns it with the next position. There is none if every list has one page. */
export async function readRoundRobinPage(
  context: RevalidationContext,
  firstPages: SamplePage[],
  samplePosition: RoundRobinPosition = { listIndex: 0 },
): Promise<{ page?: SamplePage; samplePosition?: RoundRobinPosition }> {
  const longLists = firstPages.filter(({ nextState }) => nextState);
  const firstPage = longLists.find(({ listIndex }) => listIndex >= samplePosition.listIndex) ?? longLists[0];
  if (!firstPage) return {};
  const { listIndex, totalCount, nextState } = firstPage;
  const { args } = getTableLists(context.table)[listIndex] as TableList;
  const savedState = listIndex === samplePosition.listIndex ? samplePosition.state : undefined;
  let page: SamplePage;
  try {
    const resumeState = savedState ? { ...savedState, totalCount, incompleteReason: undefined } : nextState;
    page = await readSamplePage(context, args, listIndex, resumeState);
  } catch (error) {
    // A saved cursor may have expired.
    if (!savedState || !isRequestRejection(error)) throw error;
    page = await readSamplePage(context, args, listIndex, nextState);
  }
  return { page, samplePosition: page.nextState ? { listIndex, state: page.nextState } : { listIndex: listIndex + 1 } };
}
