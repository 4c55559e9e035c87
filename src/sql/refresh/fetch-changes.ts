/** Requests the rows of a table that changed since a watermark. */
import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../core/json/lossless.ts";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { DAY_MS } from "../../core/units.ts";
import { ArgumentParser } from "../../namespaces/arguments/argument-parser.ts";
import { type ApiRequest, createQueryPair, getQueryValue } from "../../proxy/request/api-request.ts";
import type { SyncDeletions, SyncTimeFormat } from "../../settings/sections/sync.ts";
import { TupleRowConverter } from "../load/tuple-rows.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { formatChangeTime } from "./change-times.ts";
import { createJsonView } from "./chunk-rows.ts";
import type { RowChanges } from "./merge-changes.ts";
import type { RowIndex } from "./row-index.ts";
import { readFieldText } from "./row-scanner.ts";
import {
  buildListRequest,
  getPageRows,
  getTableLists,
  isRequestRejection,
  type RevalidationContext,
} from "./sample-pages.ts";
import type { SyncPlan } from "./sync-plan.ts";

export interface ChangeQuery {
  syncPlan: SyncPlan;
  index: RowIndex;
  since: number;
  format: SyncTimeFormat;
  /** The arguments that are added to those of the table, to make the API list deleted records. */
  deletionArgs: JsonObject;
}

/**
 * Why no changes were returned: the API rejects or ignores the time, the list of changes cannot be shown to be
 * complete, or it is so long that a load costs about as much.
 */
export type ChangeFailure = "unsupported" | "incomplete" | "tooMany";

/** An API may apply the time in its own zone or by whole days. A row that is older than that shows that it did not. */
const MAX_ROUNDING_MS = 2 * DAY_MS;

/** Returns the `deletions.arguments` that apply to `source`, by argument name. */
export function getDeletionArguments({ endpoint }: SqlTableSource, deletions: SyncDeletions = {}): JsonObject {
  const entries = Object.entries(deletions.arguments ?? {}).filter(([key]) =>
    endpoint.inputs.some(({ name, wireName }) => key === name || key === wireName),
  );
  return new ArgumentParser(endpoint.inputs).normalizeArguments(Object.fromEntries(entries));
}

/** Returns whether `args` has each entry of `requiredArgs`. */
export function includesArguments(args: JsonObject, requiredArgs: JsonObject): boolean {
  return Object.entries(requiredArgs).every(([name, value]) => isDeepStrictEqual(args[name], value));
}

/** Returns whether the table's own arguments use the parameter or header of `syncPlan`. */
export function isSyncTargetInUse({ query, headers }: ApiRequest, { location, name }: SyncPlan): boolean {
  return location === "header" ? name in headers : location === "parameter" && getQueryValue(query, name) !== undefined;
}

/** Reads every page of changes of each list of the table. */
export async function fetchChanges(
  context: RevalidationContext,
  { syncPlan, index, since, format, deletionArgs }: ChangeQuery,
): Promise<RowChanges | ChangeFailure> {
  const { source, table, fetcher } = context;
  const changes: RowChanges = new Map();
  for (const { args } of getTableLists(table)) {
    // A table that was loaded with the deletion arguments lists its deleted records.
    const keepsDeletedRows = Object.keys(deletionArgs).length > 0 && includesArguments(args, deletionArgs);
    const listRequest = buildListRequest(context, { ...args, ...deletionArgs });
    const request = addSinceCondition(listRequest, syncPlan, formatChangeTime(since, format));
    const options = { requestedRowCount: Number.POSITIVE_INFINITY, shouldVerify: true };
    const paginator = fetcher.createPaginator(source, request, options);
    const converter = new TupleRowConverter(source);
    const listKeys = new Set<number>();
    try {
      for (let page = await paginator.next(); page; page = await paginator.next()) {
        for (const bytes of getPageRows(page, converter)) {
          const row = index.parseRow(Buffer.from(bytes));
          if (!row || listKeys.has(row.key)) return "incomplete";
          const isDeleted = !keepsDeletedRows && isMarkedDeleted(row.bytes, syncPlan.deletions);
          if (!isDeleted && row.time < since - MAX_ROUNDING_MS) return "unsupported";
          fetcher.call.memory.reserve(bytes.length);
          listKeys.add(row.key);
          changes.set(row.key, { ...row, isDeleted });
        }
        if (Math.max(changes.size, paginator.totalCount ?? 0) > table.rowCount * 0.75) return "tooMany";
      }
    } catch (error) {
      if (!isRequestRejection(error)) throw error;
      return listKeys.size === 0 ? "unsupported" : "incomplete";
    } finally {
      paginator.close();
    }
    if (!paginator.isComplete) return "incomplete";
  }
  return changes;
}

function addSinceCondition(request: ApiRequest, { location, name }: SyncPlan, sinceText: string): ApiRequest {
  if (location === "header") return { ...request, headers: { ...request.headers, [name]: sinceText } };
  if (location === "parameter") return { ...request, query: [...request.query, createQueryPair(name, sinceText)] };
  const condition = name.replaceAll("{since}", sinceText);
  const tableFilter = getQueryValue(request.query, "$filter");
  const otherPairs = request.query.filter(([encodedName]) => decodeQueryComponent(encodedName) !== "$filter");
  const filter = tableFilter ? `(${tableFilter}) and (${condition})` : condition;
  return { ...request, query: [...otherPairs, createQueryPair("$filter", filter)] };
}

function isMarkedDeleted(row: Buffer, { field, values }: SyncDeletions = {}): boolean {
  if (field === undefined) return false;
  const json = createJsonView(row);
  const text = readFieldText(json, json.root, field.split(".")) ?? "null";
  return values ? values.some((value) => String(value) === text) : !["null", "false", "0", ""].includes(text);
}
