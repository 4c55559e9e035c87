import { isObject, type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { truncateText } from "../../core/text/words.ts";
import { getChunkBytes, parseChunkRows, toTableRow } from "../chunks.ts";
import { isCurrencyFieldName } from "../tables/column-name-hints.ts";
import { isListName, type ListFieldNode, matchNestedPathPrefix, toListItems } from "../tables/nested-lists.ts";
import { findKeyField, findNestedArrays, type SqlValueSchema, UNKNOWN_VALUE_SCHEMA } from "../tables/row-schema.ts";
import type { RowChunk, SqlTablePlan } from "../worker-protocol.ts";
import { ColumnPruner } from "./column-pruner.ts";
import { ListNormalizer } from "./list-normalizer.ts";

export interface SqlTableRow {
  data: JsonObject;
  /** The 1-based position of the row in its table. */
  rowNumber: number;
  /** In a child table or a sub-collection, the key of the parent row. */
  parentKey?: unknown;
  /** In a child table, the 1-based position of the row in its array. */
  itemNumber?: number;
  /** The top-level row of the list that contains this row. Outside a child table, it is `data`. */
  rootRow: JsonObject;
  rootRowNumber: number;
}

const MAX_CURRENCIES = 50;
const MAX_CURRENCY_CHARS = 20;
const MAX_KEY_CHARS = 60;

/**
 * Extracts the rows of one table from the chunks of a snapshot. They are the top-level rows of the list or, for a child
 * table, the items of the arrays at `plan.nestedPath`.
 */
export class TableRowReader {
  /** The key field of the top-level rows, if they have one. */
  keyField?: string;
  /** Whether at least one row has the array at `plan.nestedPath`, or has null or an empty array on that path. */
  hasNestedArray = false;
  /** Describes the first top-level row with a missing or duplicate key, whose child rows cannot be joined to it. */
  invalidKeyDescription?: string;
  /** Describes the first value at `plan.nestedPath` that is not a list. */
  notListDescription?: string;
  readonly listNormalizer: ListNormalizer;
  readonly currencies = new Set<string>();
  #currencyField?: string;
  #rootRowCount = 0;
  readonly #rootRowKeys = new Set<string>();
  /** The number of rows read at each nesting level. A level is identified by the remainder of `plan.nestedPath`. */
  readonly #rowCountByRemainingPath = new Map<string, number>();
  readonly #pruner?: ColumnPruner;

  /** `isFieldSelected` tells which fields of the table the query needs. Omit it to read all fields. */
  constructor(
    readonly plan: SqlTablePlan,
    isFieldSelected?: (name: string) => boolean,
  ) {
    const { nestedPath, keyCandidates, rowSchema } = plan;
    // The pruner sees top-level fields. A child table needs its array.
    const isFieldRequired =
      nestedPath === undefined
        ? isFieldSelected
        : (name: string) => matchNestedPathPrefix([name], nestedPath).length > 0;
    this.#pruner =
      isFieldRequired &&
      new ColumnPruner(
        (name) =>
          isFieldRequired(name) || isCurrencyFieldName(name) || findKeyField([name], keyCandidates) !== undefined,
      );
    this.listNormalizer = new ListNormalizer(plan.listFields);
    if (nestedPath !== undefined) this.listNormalizer.addDeclaredLists(rowSchema, nestedPath);
    this.keyField = findKeyField(rowSchema.fields?.keys() ?? [], keyCandidates);
  }

  /** The declared schema of the rows that `readRows` returns. */
  get rowSchema(): SqlValueSchema {
    const { rowSchema, nestedPath } = this.plan;
    if (nestedPath === undefined) return rowSchema;
    const nestedArray = findNestedArrays(rowSchema).find(({ path }) => path.join("_").toLowerCase() === nestedPath);
    return nestedArray?.schema.items ?? UNKNOWN_VALUE_SCHEMA;
  }

  /** For a child table of a child table, the length of the prefix of `plan.nestedPath` that is its parent's path. */
  get parentPathLength(): number | undefined {
    const remainingLengths = [...this.#rowCountByRemainingPath.keys()].flatMap((path) => path.length || []);
    if (remainingLengths.length === 0) return undefined;
    return (this.plan.nestedPath?.length ?? 0) - Math.min(...remainingLengths) - "_".length;
  }

  /** Returns the table's rows in `chunk`. Chunks must be passed in snapshot order. */
  readRows(chunk: RowChunk): SqlTableRow[] {
    const { nestedPath, keyCandidates } = this.plan;
    const { parentKeyJson } = chunk;
    const bytes = getChunkBytes(chunk);
    if (chunk.hasDuplicateParentKey && nestedPath === undefined)
      this.invalidKeyDescription ??= "a key that several parent rows share";
    const parentKey = parentKeyJson === undefined ? undefined : parseLosslessJson(Buffer.from(parentKeyJson));
    const rows: SqlTableRow[] = [];
    for (const data of parseChunkRows(this.#pruner?.pruneRows(bytes) ?? bytes)) {
      this.listNormalizer.normalizeObject(data, this.plan.rowSchema);
      const rowNumber = ++this.#rootRowCount;
      if (rowNumber === 1) this.keyField = findKeyField(Object.keys(data), keyCandidates);
      const row = { data, rowNumber, parentKey, rootRow: data, rootRowNumber: rowNumber };
      this.#recordCurrency(row);
      if (nestedPath === undefined) rows.push(row);
      else this.#collectNestedRows(data, this.listNormalizer.root, nestedPath, this.#recordRowKey(row), row, rows);
    }
    return rows;
  }

  /** Identifies a row in an error message, as in `item 2 of row 150 (id 731)`. */
  formatRowLabel({ rootRow, rootRowNumber, itemNumber }: SqlTableRow): string {
    const label = `${itemNumber === undefined ? "" : `item ${itemNumber} of `}row ${rootRowNumber}`;
    if (this.keyField === undefined) return label;
    return `${label} (${this.keyField} ${truncateText(stringifyLosslessJson(rootRow[this.keyField]), MAX_KEY_CHARS)})`;
  }

  /** Returns the `_parent` value for the children of the top-level `row`, and records a missing or duplicate key. */
  #recordRowKey(row: SqlTableRow): unknown {
    if (this.keyField === undefined) return row.rowNumber;
    const key = row.data[this.keyField] ?? null;
    if (key === null || this.#rootRowKeys.has(String(key)))
      this.invalidKeyDescription ??= `the missing or duplicate key of ${this.formatRowLabel(row)}`;
    this.#rootRowKeys.add(String(key));
    return key;
  }

  #recordCurrency({ data }: SqlTableRow): void {
    this.#currencyField ??= Object.keys(data).find(isCurrencyFieldName);
    const currency = this.#currencyField && data[this.#currencyField];
    if (typeof currency === "string" && this.currencies.size < MAX_CURRENCIES)
      this.currencies.add(truncateText(currency, MAX_CURRENCY_CHARS));
  }

  /**
   * Appends to `output` the items of the lists at `path` in `container`, which is `topLevelRow` or is inside it.
   * `node` is what `listNormalizer` knows about the fields of `container`.
   */
  #collectNestedRows(
    container: JsonObject,
    node: ListFieldNode | undefined,
    path: string,
    parentKey: unknown,
    topLevelRow: SqlTableRow,
    output: SqlTableRow[],
  ): void {
    for (const [name, pathAfterName] of matchNestedPathPrefix(Object.keys(container), path)) {
      const value = container[name];
      const childNode = node?.children.get(name);
      // `lines_item` names the same list as `lines` if `{item: […]}` wraps its items.
      const elementNames = childNode?.elementName === undefined ? [] : [childNode.elementName];
      const remainingPath = matchNestedPathPrefix(elementNames, pathAfterName)[0]?.[1] ?? pathAfterName;
      const isLastSegment = remainingPath === "";
      const items = isLastSegment
        ? this.#getNestedItems(value, name, topLevelRow)
        : getInnerItems(value, name, remainingPath);
      if (!items) {
        if (value === null) this.hasNestedArray = true;
        else if (!isLastSegment && isObject(value))
          this.#collectNestedRows(value, childNode, remainingPath, parentKey, topLevelRow, output);
        continue;
      }
      this.hasNestedArray ||= isLastSegment || items.length === 0;
      for (const [index, item] of items.entries()) {
        const rowNumber = (this.#rowCountByRemainingPath.get(remainingPath) ?? 0) + 1;
        this.#rowCountByRemainingPath.set(remainingPath, rowNumber);
        const data = toTableRow(item);
        if (isLastSegment) output.push({ ...topLevelRow, data, rowNumber, parentKey, itemNumber: index + 1 });
        else this.#collectNestedRows(data, childNode, remainingPath, rowNumber, topLevelRow, output);
      }
    }
  }

  /** Returns the items of `value`, the list `name` that the table is named after. Throws if `value` is not a list. */
  #getNestedItems(value: unknown, name: string, topLevelRow: SqlTableRow): unknown[] | undefined {
    if (Array.isArray(value)) return value;
    if (value === null || (value as JsonObject).__deferred) return undefined;
    const items = toListItems(value, name);
    // No row has shown the field to be a list, so an object is a lone item only under a plural name. Arrays in it
    // belong to child tables whose `_parent` is the key of the top-level row, and not the `_row` of this table.
    const isLoneObject = isObject(value) && items?.[0] === value;
    const hasLists = (): boolean =>
      Object.values(value as JsonObject).some((member) => Array.isArray(member) && member.some(isObject));
    const isList = isLoneObject
      ? isListName(name) && !hasLists()
      : items && (items.length > 0 || isObject(value) || isListName(name));
    if (isList) return items;
    // A later row may show that the field is a list, so the error waits until all rows are read.
    this.notListDescription ??= `"${name}" is not an array in ${this.formatRowLabel(topLevelRow)}`;
    return undefined;
  }
}

/** Returns the items of `value` if it is a list, and `undefined` if `remainingPath` continues in `value` itself. */
function getInnerItems(value: unknown, name: string, remainingPath: string): unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (!isObject(value) || matchNestedPathPrefix(Object.keys(value), remainingPath).length > 0) return undefined;
  const items = toListItems(value, name);
  return items?.[0] === value ? undefined : items;
}
