import { LosslessNumber } from "lossless-json";
import { isObject, type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { MASK } from "../../core/json/secret-fields.ts";
import { expandExponent } from "../../core/text/numbers.ts";
import { isAnnotationFieldName } from "../tables/column-name-hints.ts";
import { isCurrencyCode } from "../tables/money-names.ts";
import { parseNestedList } from "../tables/nested-lists.ts";
import { type SqlValueSchema, UNKNOWN_VALUE_SCHEMA } from "../tables/row-schema.ts";
import { collectMaskedKeys, stringifyArrayCell, stringifyJsonCell } from "./json-cells.ts";
import {
  BOOLEAN_BIT,
  formatValueSample,
  INTEGER_BIT,
  IRI_PATTERN,
  NUMBER_BIT,
  ScalarStats,
  TIME_BIT,
} from "./scalar-stats.ts";
import type { StagedRow } from "./staging-table.ts";

/** The category at index `n` is represented by the bit `1 << n`. */
const VALUE_CATEGORIES = ["number", "integer", "boolean", "time", "scalar", "object", "array"] as const;
const [SCALAR_BIT, OBJECT_BIT, ARRAY_BIT] = [16, 32, 64];
const ALL_CATEGORY_BITS = (1 << VALUE_CATEGORIES.length) - 1;
/** In a column that requires one of these categories, "" is NULL. */
const EMPTY_STRING_CATEGORY_BITS = NUMBER_BIT | INTEGER_BIT | BOOLEAN_BIT | TIME_BIT;

/** A class of values that a column type can require. Categories overlap: `"12"` is a scalar, a number and an integer. */
export type SqlValueCategory = (typeof VALUE_CATEGORIES)[number];

/** The staged text of JSON `false`. It differs from the string "false", because it is NULL in a non-boolean column. */
export const FALSE_CELL = "\u0001false";

const MAX_COLUMN_DEPTH = 8;
/** A nested object with more undeclared fields than this is treated as a map, and becomes a JSON column. */
const MAX_UNDECLARED_NESTED_FIELDS = 200;
const MAX_UNDECLARED_COLUMNS = 2000;

/**
 * Converts the values of one field to text for the staging table, and collects the statistics from which the field's
 * type is inferred. Instances form a tree: the root represents the row, and `children` has the fields of an object.
 */
export class ColumnStats extends ScalarStats {
  readonly children = new Map<string, ColumnStats>();
  /** The index of the field's physical column. It is assigned when the first non-null value is staged. */
  columnIndex?: number;
  /** The number of non-null values, excluding JSON `false`. */
  valueCount = 0;
  /** The number of JSON `false` values. Some APIs send it for an empty field of any type. */
  falseCount = 0;
  readonly countByCategory = { number: 0, boolean: 0, time: 0 };
  /** The statistics of the array items, up to the first item that is not a number. */
  itemStats?: ColumnStats;
  /** In a JSON column, the keys that lead to a masked value. */
  readonly maskedKeys = new Set<string>();
  /** Describes a row in which two keys that were merged into this field have different values. */
  keyConflict?: string;
  /** Every item of every array is an IRI. */
  hasOnlyIriItems = true;
  /** The field is not loaded, and one of the values that were skipped is the code of a currency. */
  hasSkippedCurrencyCode = false;
  /** At least one array contains an object. */
  hasObjectItems = false;
  /** The object has too many fields, or is nested too deeply, for each field to become a column. */
  exceedsLimits = false;
  /** Values are staged as JSON text, and are not classified. */
  isStagedAsJson: boolean;
  /** The categories that at least one value belongs to. */
  #observedCategoryBits = 0;
  /** The categories that at least one value does not belong to. */
  #mismatchedCategoryBits = 0;
  readonly #mismatchByCategory = new Map<SqlValueCategory, string>();
  /** The children by their lower-case names, and by the other spellings of their names that rows have used. */
  readonly #childrenByLowerCaseName = new Map<string, ColumnStats>();
  readonly #childrenByAlias = new Map<string, ColumnStats>();

  /** `declaredSchema` comes from the spec and the settings. `path` lists the field names from the row to this field. */
  constructor(
    name: string,
    declaredSchema: SqlValueSchema,
    readonly path: string[] = [],
  ) {
    super(name, declaredSchema);
    this.isStagedAsJson = declaredSchema.kind === "json";
    for (const [childName, childSchema] of declaredSchema.fields ?? []) this.addChild(childName, childSchema);
  }

  addChild(name: string, declaredSchema: SqlValueSchema): ColumnStats {
    const child = new ColumnStats(name, declaredSchema, [...this.path, name]);
    this.children.set(name, child);
    if (!this.#childrenByLowerCaseName.has(name.toLowerCase()))
      this.#childrenByLowerCaseName.set(name.toLowerCase(), child);
    return child;
  }

  /** Whether at least one value belongs to `category`. */
  hasCategory(category: SqlValueCategory): boolean {
    return (this.#observedCategoryBits & (1 << VALUE_CATEGORIES.indexOf(category))) !== 0;
  }

  /** Describes the first value that does not belong to `category`, as in `"n/a" in row 150`. */
  getMismatch(category: SqlValueCategory): string | undefined {
    return this.#mismatchByCategory.get(category);
  }

  /** Stages the fields of `object` into `row`. If `isSelected` rejects a field, only its name is recorded. */
  stageFields(object: JsonObject, row: StagedRow, isSelected?: (column: ColumnStats) => boolean): void {
    for (const name in object) {
      const child = this.children.get(name) ?? this.#resolveNewKey(name, object, row);
      if (child && (!isSelected || isSelected(child))) child.stageValue(object[name], row);
      else if (child) child.hasSkippedCurrencyCode ||= isCurrencyCode(object[name]);
    }
  }

  /** Writes `value` to `row.cells` as text, and updates the statistics. */
  stageValue(value: unknown, row: StagedRow): void {
    // OData 2 sends `{ __deferred }` for a relation that was not expanded.
    if (value === null || value === undefined || (value as JsonObject).__deferred) return;
    this.columnIndex ??= row.allocateColumnIndex();
    let text: string;
    let categoryBits = SCALAR_BIT;
    // These do not count as mismatches: "" means a missing value, and PHP serializes an empty object as `[]`.
    let toleratedCategoryBits = value === "" ? EMPTY_STRING_CATEGORY_BITS : 0;
    if (this.isStagedAsJson) {
      text = stringifyJsonCell(value);
      if (text.includes(MASK) && collectMaskedKeys(value, this.maskedKeys)) this.maskedCount++;
    } else if (typeof value === "string") {
      text = value;
      categoryBits |= this.classifyString(value, row);
    } else if (value === false) {
      this.falseCount++;
      row.cells[this.columnIndex] = FALSE_CELL;
      return;
    } else if (value === true) {
      text = "true";
      categoryBits |= BOOLEAN_BIT;
    } else if (typeof value === "number" || value instanceof LosslessNumber) {
      text = expandExponent(String(value));
      categoryBits |= this.classifyNumber(text, row);
    } else {
      const items = parseNestedList(value)?.items;
      categoryBits = items ? ARRAY_BIT : OBJECT_BIT;
      if (items?.length === 0) toleratedCategoryBits = OBJECT_BIT;
      this.hasObjectItems ||= items?.some(isObject) ?? false;
      // The cell of an object only marks it as non-null. An array of objects is a child table, and is not staged here.
      text = items && !this.hasObjectItems ? stringifyArrayCell(items) : "";
      if (items) this.#recordArrayItems(items, row);
      else this.stageFields(value as JsonObject, row);
    }
    this.valueCount++;
    row.cells[this.columnIndex] = text;
    this.#observedCategoryBits |= categoryBits;
    if (categoryBits & NUMBER_BIT) this.countByCategory.number++;
    if (categoryBits & TIME_BIT) this.countByCategory.time++;
    if (categoryBits & BOOLEAN_BIT) this.countByCategory.boolean++;
    const newMismatchBits = ~(categoryBits | toleratedCategoryBits | this.#mismatchedCategoryBits) & ALL_CATEGORY_BITS;
    if (newMismatchBits) this.#recordMismatch(newMismatchBits, value, row);
  }

  /**
   * Returns the child that stages the key `name` of `object`, which is not the exact name of a child, or `undefined` to
   * skip the key. A key that differs from a child's name only in case is that child, unless its first row has both.
   */
  #resolveNewKey(name: string, object: JsonObject, row: StagedRow): ColumnStats | undefined {
    if (isAnnotationFieldName(name)) return undefined;
    const lowerCaseName = name.toLowerCase();
    const sameNameChild = this.#childrenByLowerCaseName.get(lowerCaseName);
    const otherKey =
      sameNameChild && Object.keys(object).find((key) => key !== name && key.toLowerCase() === lowerCaseName);
    const maxChildCount =
      (this.declaredSchema.fields?.size ?? 0) +
      (this.path.length === 0 ? MAX_UNDECLARED_COLUMNS : MAX_UNDECLARED_NESTED_FIELDS);
    if (sameNameChild && otherKey === undefined) {
      if (this.#childrenByAlias.size < maxChildCount) this.#childrenByAlias.set(name, sameNameChild);
      return sameNameChild;
    }
    if (sameNameChild && otherKey !== undefined && this.#childrenByAlias.has(name)) {
      const [value, otherValue] = [object[name] ?? null, object[otherKey] ?? null];
      if (value !== null && otherValue !== null && stringifyLosslessJson(value) !== stringifyLosslessJson(otherValue))
        sameNameChild.keyConflict ??= `the different values of ${formatValueSample(`"${name}" and "${otherKey}"`, row)}`;
      return sameNameChild;
    }
    if (this.children.size < maxChildCount && this.path.length < MAX_COLUMN_DEPTH)
      return this.addChild(name, UNKNOWN_VALUE_SCHEMA);
    this.exceedsLimits = true;
    return undefined;
  }

  #recordMismatch(categoryBits: number, value: unknown, row: StagedRow): void {
    this.#mismatchedCategoryBits |= categoryBits;
    const sample = formatValueSample(stringifyLosslessJson(value), row);
    for (const [index, category] of VALUE_CATEGORIES.entries())
      if (categoryBits & (1 << index)) this.#mismatchByCategory.set(category, sample);
  }

  #recordArrayItems(items: unknown[], row: StagedRow): void {
    this.hasOnlyIriItems &&= items.every((item) => typeof item === "string" && IRI_PATTERN.test(item));
    if (this.hasOnlyIriItems) this.sampleIri ??= items[0] as string | undefined;
    if (this.hasObjectItems) return;
    if (items.includes(MASK)) this.maskedCount++;
    this.itemStats ??= new ColumnStats(this.name, this.declaredSchema.items ?? UNKNOWN_VALUE_SCHEMA, this.path);
    if (this.itemStats.#mismatchedCategoryBits & NUMBER_BIT) return;
    // Only the statistics are needed, so the items are staged into a row that is discarded.
    const discardedRow: StagedRow = { cells: [], allocateColumnIndex: () => 0, formatLabel: row.formatLabel };
    for (const item of items) this.itemStats.stageValue(item, discardedRow);
  }
}
