/** Finds the secret cells of a table whose cells have no keys: a CSV document, or JSON rows that are tuples. */
import { normalizeName } from "../text/words.ts";
import type { JsonText, Span } from "./json-text.ts";
import { NON_SECRET_VALUE_PATTERN, type SecretFieldMatcher } from "./secret-fields.ts";
import { type FieldContext, getFieldContext, isSecretValue, type SensitiveFieldKind } from "./secret-values.ts";

interface SensitiveColumn {
  name: string;
  kind: SensitiveFieldKind;
  context: FieldContext;
}

/** Matches a normalized name of the field that holds the name in a name-and-value pair, and captures its prefix. */
const PAIR_NAME_PATTERN =
  /^(.*?)(name|key|field|label|header|type|property|attribute|setting|parameter|variable|code)$/;
const PAIR_VALUE_PATTERN = /^(.*?)(values?|val)$/;
const GENERIC_VALUE_PREFIX_PATTERN = /^(|string|text|raw|current|default|display|old|new|field|secret)$/;
/** Matches `12.50`, `(12.50)`, `EUR 12.50`, `12,50 €`, and a JSON object with an `amount`. */
const AMOUNT_PATTERN = /^[-+(]?([A-Z]{3} |\p{Sc} ?)?-?\d[\d.,]*( [A-Z]{3}| ?\p{Sc})?\)?$|^\{[^{}]*"amount":[^{}]*\}$/u;
const NUMBER_OR_DATE_PATTERN = /^[-+]?\d[\d.,:/TZ +-]*$/;
const COMMON_COLUMN_NAME_PATTERN =
  /(^|[ _])(id|name|user(name)?|owner|email|label|description|status|value|amount|count)$/i;
/** Matches `api_key`, `apiKey`, and one word other than those that are also names of products and assets. */
const IDENTIFIER_PATTERN =
  /^[a-z]+(_[a-z]+|[A-Z][a-z]+)+$|^\p{L}+(?<![Tt]oken|TOKEN|[Ss]ecret|SECRET|[Cc]redential|s)$/u;
const MAX_NAME_LENGTH = 100;

/** Returns the indexes of each name field and value field among `fieldNames`: `key` and `value`, `meta_key` and `meta_value`. */
export function findPairIndexes(fieldNames: readonly string[]): [nameIndex: number, valueIndex: number][] {
  const findPrefixes = (pattern: RegExp): [number, string][] =>
    fieldNames
      .map((name, index): [number, string | undefined] => [index, pattern.exec(normalizeName(name))?.[1]])
      .filter((entry): entry is [number, string] => entry[1] !== undefined)
      // Bounds the number of combinations.
      .slice(0, 20);
  const namePrefixes = findPrefixes(PAIR_NAME_PATTERN);
  return findPrefixes(PAIR_VALUE_PATTERN).flatMap(([valueIndex, valuePrefix]) =>
    namePrefixes
      .filter(([, namePrefix]) => namePrefix === valuePrefix || GENERIC_VALUE_PREFIX_PATTERN.test(valuePrefix))
      .map(([nameIndex]): [number, number] => [nameIndex, valueIndex]),
  );
}

/** Whether `value` is secret in a name-and-value pair. The amount beside "Basic Attention Token" is not. */
export function isSecretPair(name: string, value: string, matcher: SecretFieldMatcher): boolean {
  if (name.length > MAX_NAME_LENGTH || (/(^token| token| secret)$/i.test(name) && AMOUNT_PATTERN.test(value)))
    return false;
  return isSecretValue(matcher.getFieldKind(name), value, { isHeaders: !AMOUNT_PATTERN.test(value) });
}

/**
 * Finds the secret cells of rows that are given in order. Any row that may be a header is treated as one, so masking
 * does not depend on whether a header is recognized for other purposes.
 */
export class SecretCellFinder {
  readonly #columnsByIndex = new Map<number, SensitiveColumn>();
  #pairIndexes: [number, number][] = [];
  /** The largest number of non-empty cells in a row, since the last blank row. */
  #maxCellCount = 0;

  /** `columnNames` are the names of the columns, if they are known from outside the rows. */
  constructor(
    readonly matcher: SecretFieldMatcher,
    columnNames: readonly string[] = [],
  ) {
    this.#addHeader(columnNames);
    this.#maxCellCount = columnNames.length;
  }

  get hasSensitiveColumns(): boolean {
    return this.#columnsByIndex.size > 0 || this.#pairIndexes.length > 0;
  }

  /** Returns the indexes of the secret cells among `cells`, which are the next row. */
  findSecretIndexes(cells: readonly string[]): number[] {
    const secretIndexes = new Set<number>();
    let cellCount = 0;
    for (let index = 0; index < cells.length; index++) {
      const cell = cells[index] as string;
      if (cell !== "") cellCount++;
      const column = this.#columnsByIndex.get(index);
      if (column && cell !== column.name && isSecretValue(column.kind, cell, column.context)) secretIndexes.add(index);
    }
    for (const [nameIndex, valueIndex] of this.#pairIndexes)
      if (isSecretPair(cells[nameIndex] ?? "", cells[valueIndex] ?? "", this.matcher)) secretIndexes.add(valueIndex);

    // A header is wider than the title rows above it, and a blank row may start another table.
    const mayBeHeader = cellCount > this.#maxCellCount;
    this.#maxCellCount = cellCount === 0 ? 0 : Math.max(cellCount, this.#maxCellCount);
    const [name = "", value = ""] = cells;
    const isPair =
      cells.length === 2 &&
      !secretIndexes.has(0) &&
      isSecretPair(name, value, this.matcher) &&
      !(
        mayBeHeader &&
        (COMMON_COLUMN_NAME_PATTERN.test(value) || (/^[a-z_]+$/.test(value) && this.matcher.getFieldKind(value)))
      );
    if (isPair && !this.#columnsByIndex.has(0)) secretIndexes.add(1);
    // `["password", "owner"]` may be a pair or a header, so both readings are masked.
    if (mayBeHeader && (!isPair || /^[\p{L}_ ]+$/u.test(value))) this.#addHeader(cells);
    return [...secretIndexes];
  }

  #addHeader(names: readonly string[]): void {
    const hasData = names.some((name) => NUMBER_OR_DATE_PATTERN.test(name));
    // Beside a number or a date, text such as "Victoria's Secret" is data, unless the row also has a common column name.
    const mayBeData = hasData && !names.some((name) => COMMON_COLUMN_NAME_PATTERN.test(name));
    let context: FieldContext | undefined;
    for (const [index, name] of names.entries()) {
      if (name.length > MAX_NAME_LENGTH || (mayBeData && !IDENTIFIER_PATTERN.test(name))) continue;
      const kind = this.matcher.getFieldKind(name);
      if (!kind || this.#columnsByIndex.get(index)?.kind === "secret") continue;
      context ??= getFieldContext(names, "", []);
      this.#columnsByIndex.set(index, { name, kind, context });
    }
    const pairIndexes = hasData ? [] : findPairIndexes(names);
    if (pairIndexes.length > 0) this.#pairIndexes = pairIndexes;
  }
}

/** Returns the secret cells of the tuple `row`, which is the next row for `finder`. */
export function findSecretTupleCells(json: JsonText, row: Span, finder: SecretCellFinder): Span[] {
  const cells = json.getElements(row);
  return finder
    .findSecretIndexes(cells.map((cell) => getMaskableText(json, cell)))
    .map((index) => cells[index] as Span);
}

/** Returns the text of `value`, or "" if it discloses nothing. */
export function getMaskableText(json: JsonText, value: Span): string {
  const isShort = value.end - value.start <= "false".length;
  return isShort && NON_SECRET_VALUE_PATTERN.test(json.getUnmaskedJson(value)) ? "" : json.getUnmaskedText(value);
}
