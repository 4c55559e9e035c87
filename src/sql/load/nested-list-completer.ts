import type { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { assertToolAllowed } from "../../core/permissions.ts";
import { isSameNoun, truncateText } from "../../core/text/words.ts";
import { findNestedListOccurrences, type NestedListOccurrence } from "../tables/nested-list-occurrences.ts";
import { matchNestedPathPrefix } from "../tables/nested-lists.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { createBypassPlan } from "./default-filters/bypass-plan.ts";
import { isDefaultFilterError } from "./default-filters/errors.ts";
import { createIncompleteTableError } from "./fetch-plan.ts";
import { fetchListAtUrl, fetchListItems, followNextLinks } from "./nested-list-links.ts";
import { fetchRecord } from "./record-reader.ts";
import { buildRowArguments, type RowRequestContext } from "./row-requests.ts";
import type { SourceRow } from "./snapshot.ts";
import type { TableFetcher } from "./table-fetcher.ts";

const MAX_URL_CHARS = 200;

/** Replaces the partial nested lists in the rows of `source` with all of their items, for one query. */
export class NestedListCompleter implements RowRequestContext {
  /** The tools through which items were fetched. */
  readonly toolNames = new Set<string>();
  /** The paths of the lists that no row has items in, although the records have. */
  readonly unpopulatedPaths = new Set<string>();
  /** The records that were read as samples, by the JSON of their arguments, so that none is requested twice. */
  readonly sampledRecords = new Map<string, JsonObject>();
  /** The item arrays that were fetched completely, whatever the count or the flag beside them still says. */
  readonly #completeLists = new WeakSet<unknown[]>();
  readonly #rowsWithRecordItems = new WeakSet<JsonObject>();

  /** `completedPaths` are the lists that an earlier query has completed. */
  constructor(
    readonly source: SqlTableSource,
    readonly fetcher: TableFetcher,
    readonly completedPaths: string[],
  ) {}

  authorizeTool(toolName: string): void {
    assertToolAllowed(this.fetcher.call.caller, toolName);
    this.toolNames.add(toolName);
  }

  /** Whether the items of `occurrence`, a list in `row`, must be fetched. */
  isPending(occurrence: NestedListOccurrence, row: JsonObject): boolean {
    const { items, path, omission } = occurrence;
    if (occurrence.isConfirmedComplete || this.#completeLists.has(items)) return false;
    const isOnPath = (nestedPath: string): boolean => `${nestedPath}_`.startsWith(`${path}_`);
    if (items.length === 0 && !this.#rowsWithRecordItems.has(row) && [...this.unpopulatedPaths].some(isOnPath))
      return true;
    if (!omission && this.completedPaths.some(isOnPath)) return false;
    return (
      occurrence.partialReason !== undefined ||
      (omission === "absent" && this.findSubCollection(occurrence) !== undefined)
    );
  }

  /** Returns the sub-collection that is named like `occurrence`, as `/charges/{id}/refunds` is. */
  findSubCollection({ fieldName, outerOccurrence, path }: NestedListOccurrence): SqlTableSource | undefined {
    // A list inside another list or object may be a different one of the same name, unless that object is its envelope.
    if (outerOccurrence) return undefined;
    const listName = isEnvelopePath(path, fieldName) ? fieldName : path;
    return this.source.subCollections.find(({ name }) => isSameNoun(name, listName))?.source;
  }

  /** Returns the record of `sourceRow` from the table's `get` tool, or `undefined` if there is none. */
  async fetchRecord(sourceRow: SourceRow, isSample = false): Promise<JsonObject | undefined> {
    const { getEndpoint } = this.source;
    const args = getEndpoint && buildRowArguments(getEndpoint, sourceRow, this);
    if (!getEndpoint || !args) return undefined;
    const requestKey = stringifyLosslessJson(args);
    const record = this.sampledRecords.get(requestKey) ?? (await fetchRecord(getEndpoint, args, sourceRow.row, this));
    if (record && isSample) this.sampledRecords.set(requestKey, record);
    return record;
  }

  /** Completes every pending list on the way to `nestedPath` in the row of `sourceRow`, in place. */
  async completeRow(sourceRow: SourceRow, nestedPath: string): Promise<void> {
    const { row } = sourceRow;
    for (;;) {
      const occurrence = findNestedListOccurrences(row, nestedPath).find((candidate) => this.isPending(candidate, row));
      if (!occurrence) return;
      const items = await this.#fetchItems(occurrence, sourceRow);
      if (items) this.#setItems(occurrence, items);
      else if (this.#rowsWithRecordItems.has(row) || !(await this.#copyFromRecord(occurrence, sourceRow, nestedPath)))
        throw this.#createPartialListError(occurrence);
    }
  }

  /** Tries the list's next link, its own URL and its sub-collection, until one of them returns all items. */
  async #fetchItems(occurrence: NestedListOccurrence, sourceRow: SourceRow): Promise<unknown[] | undefined> {
    const { nextLink, url } = occurrence;
    const strategies = [
      async () => (nextLink ? followNextLinks(occurrence, sourceRow, this) : undefined),
      async () => (url ? fetchListAtUrl(url, sourceRow, this) : undefined),
      () => this.#fetchSubCollection(occurrence, sourceRow),
    ];
    for (const fetchItems of strategies) {
      const items = await fetchItems();
      if (items && canReplaceItems(occurrence, items)) return items;
    }
    return undefined;
  }

  /** Fetches the sub-collection for `occurrence`, unless it has a default filter that no single request bypasses. */
  async #fetchSubCollection(occurrence: NestedListOccurrence, sourceRow: SourceRow): Promise<unknown[] | undefined> {
    const subCollection = this.findSubCollection(occurrence);
    const args = subCollection && buildRowArguments(subCollection.endpoint, sourceRow, this);
    if (!subCollection || !args) return undefined;
    try {
      const [bypassArgs = args, otherArgs] = createBypassPlan(subCollection, { args, whereValues: {} }).argumentSets;
      return otherArgs ? undefined : await fetchListItems(subCollection.endpoint, bypassArgs, this);
    } catch (error) {
      if (isDefaultFilterError(error)) return undefined;
      throw error;
    }
  }

  /** Replaces the outermost list of `occurrence` with that of the row's record. Returns false if that one is partial too. */
  async #copyFromRecord(occurrence: NestedListOccurrence, sourceRow: SourceRow, nestedPath: string): Promise<boolean> {
    const outerOccurrence = occurrence.outerOccurrence ?? occurrence;
    const record = await this.fetchRecord(sourceRow);
    if (!record) return false;
    const recordOccurrences = findNestedListOccurrences(record, nestedPath);
    const recordOccurrence =
      recordOccurrences.find(({ path }) => path === outerOccurrence.path) ?? recordOccurrences[0];
    const items = recordOccurrence?.partialReason
      ? await this.#fetchItems(recordOccurrence, sourceRow)
      : recordOccurrence?.items;
    if (!recordOccurrence || !items || !canReplaceItems(outerOccurrence, items)) return false;
    // Without a count or a flag, only more items show that the record's list is not cut off like the row's.
    const isUnconfirmed = outerOccurrence.totalCount === undefined && !recordOccurrence.isConfirmedComplete;
    if (outerOccurrence.partialReason && isUnconfirmed && items.length <= outerOccurrence.items.length) return false;
    this.#rowsWithRecordItems.add(sourceRow.row);
    if (outerOccurrence.omission && !recordOccurrence.omission) {
      this.#setItems(recordOccurrence, items);
      copyOmittedField(record, sourceRow.row, nestedPath);
    } else this.#setItems(outerOccurrence, items);
    return true;
  }

  #setItems(occurrence: NestedListOccurrence, items: unknown[]): void {
    this.#completeLists.add(items);
    occurrence.setItems(items);
  }

  #createPartialListError({ fieldName, items, partialReason, url }: NestedListOccurrence): CallError {
    const cause = partialReason
      ? `A row embeds only ${items.length} of the items of "${fieldName}" (${partialReason})`
      : `The rows of ${this.source.endpoint.name} leave "${fieldName}" empty`;
    const urlText = url ? `, including ${truncateText(url, MAX_URL_CHARS)},` : "";
    return createIncompleteTableError(
      this.source,
      `${cause}, and no link or tool${urlText} returns all of them. Leave "${fieldName}" out of the query.`,
    );
  }
}

/** Copies from `record` the first field on `nestedPath` that `row` lacks or has null in. */
function copyOmittedField(record: JsonObject, row: JsonObject, nestedPath: string): void {
  for (const [name, remainingPath] of matchNestedPathPrefix(Object.keys(record), nestedPath)) {
    const [recordValue, rowValue] = [record[name], row[name]];
    if (isObject(recordValue) && isObject(rowValue) && !rowValue.__deferred)
      copyOmittedField(recordValue, rowValue, remainingPath);
    else if (!Array.isArray(rowValue)) row[name] = recordValue;
  }
}

/** Whether `path` ends in an envelope and its array, as `fields_comment_comments` does. */
function isEnvelopePath(path: string, fieldName: string): boolean {
  return isSameNoun(path.slice(0, -fieldName.length - 1).replace(/.*_/, ""), fieldName);
}

/** Whether `items` are at least as many as `occurrence` reports, and have the fields of the items that it embeds. */
function canReplaceItems(occurrence: NestedListOccurrence, items: unknown[]): boolean {
  if (items.length < Math.max(occurrence.totalCount ?? 0, occurrence.items.length)) return false;
  const [embeddedItem] = occurrence.items;
  if (embeddedItem === undefined) return true;
  if (!isObject(embeddedItem)) return !items.some(isObject);
  return Object.entries(embeddedItem).every(
    ([name, value]) => value === null || name.includes("@") || items.some((item) => isObject(item) && name in item),
  );
}
