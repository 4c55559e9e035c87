/** Converts a JSON response that is not a list to the rows of a table. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { isSummaryKey } from "../../namespaces/pagination/row-array.ts";
import { canHoldCurrency } from "../tables/money-names.ts";
import { findLineFields, findWrapperField, hasReportPath, type LayoutField } from "../tables/report-layout.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { parseCellReport } from "./cell-report.ts";
import { convertCellReport, type ReportColumns } from "./cell-rows.ts";
import { getNumberText } from "./line-sums.ts";
import { type ReportRows, splitTotalRecords } from "./record-lines.ts";

export type ReportSource = Pick<SqlTableSource, "name" | "endpoint">;

export interface ReportTable {
  rows: JsonObject[];
  /** Set if the response names its own columns. */
  columns?: ReportColumns;
}

const CURRENCY_NAME_PATTERN = /currenc|^(ccy|curr?|währung|waluta|devise)$/i;
const PERIOD_NUMBER_NAME_PATTERN = /^((fiscal|financial)_?)?(year|quarter|month|period|as_?of)$/i;

/**
 * Returns the rows of `document`, a masked response of `source`. `outerFields` are the currency fields of the objects
 * that wrap it. Throws for a row that may be either a total or data.
 */
export function convertJsonReport(
  document: JsonObject,
  source: ReportSource,
  secretNames: SecretFieldMatcher,
  outerFields: JsonObject = {},
): ReportTable {
  const { name, endpoint } = source;
  const currencyFields = { ...outerFields, ...findCurrencyFields(document) };
  const cellReport = parseCellReport(document);
  if (cellReport) {
    const summary = filterFields(document, (fieldName) => !/^(rows|columns)$/i.test(fieldName));
    const { columns, ...reportRows } = convertCellReport(cellReport, name, secretNames);
    // Without a currency of its own, a report is in the ledger's currency, and not in those of its accounts.
    const hasCurrency = [...columns.map((column) => column.name), ...Object.keys(currencyFields)].some((fieldName) =>
      CURRENCY_NAME_PATTERN.test(fieldName),
    );
    return {
      rows: assembleRows(reportRows, currencyFields, summary),
      columns: columns.map((column) => (hasCurrency ? column : { ...column, currency: false })),
    };
  }
  const fields = Object.entries(document).map(toLayoutField);
  const wrapper = findWrapperField(fields, endpoint);
  if (wrapper) {
    const contents = [document[wrapper.name]].flat().filter(isObject);
    const tables = contents.map((content) => convertJsonReport(content, source, secretNames, currencyFields));
    return tables.length === 1 ? (tables[0] as ReportTable) : { rows: tables.flatMap(({ rows }) => rows) };
  }
  const lineNames = findLineFields(fields, endpoint).map((field) => field.name);
  if (lineNames.length === 0)
    return { rows: [hasReportPath(endpoint) ? removeNestedTotals(document, name) : document] };

  const records = lineNames.flatMap((section) =>
    (document[section] as JsonObject[]).map((record) => (lineNames.length > 1 ? { section, ...record } : record)),
  );
  const lines = records.map((record) => removeNestedTotals(record, name));
  const summary = filterFields(document, (fieldName) => !lineNames.includes(fieldName));
  // An amount is not repeated in every row, where a sum would multiply it.
  const repeatedFields = filterFields(summary, (fieldName, value) => {
    if (getNumberText(value) !== undefined) return PERIOD_NUMBER_NAME_PATTERN.test(fieldName);
    return (value === null || typeof value !== "object") && !/^@?id$/i.test(fieldName) && !isSummaryKey(fieldName);
  });
  return { rows: assembleRows(splitTotalRecords(lines, name), { ...currencyFields, ...repeatedFields }, summary) };
}

/**
 * Adds `repeatedFields` to each row, and the child tables `totals` and `summary` to the first. A field of the rows keeps
 * its name, except that a row without a currency gets the report's.
 */
export function assembleRows(
  { rows, totals }: ReportRows,
  repeatedFields: JsonObject = {},
  summary: JsonObject = {},
): JsonObject[] {
  const usedNames = new Set([...rows, ...totals].flatMap(Object.keys).map((name) => name.toLowerCase()));
  const isUnused = (name: string): boolean => !usedNames.has(name.toLowerCase());
  const addedFields = filterFields(repeatedFields, isUnused);
  const currencyNames = Object.keys(repeatedFields).filter((name) => !isUnused(name) && canHoldCurrency(name));
  const addFields = (row: JsonObject): JsonObject => {
    const extendedRow = { ...row, ...addedFields };
    for (const name of currencyNames) extendedRow[name] ??= repeatedFields[name];
    return extendedRow;
  };
  const childTables = { totals: totals.map(addFields), summary: Object.keys(summary).length > 0 ? [summary] : [] };
  const addedTables = filterFields(childTables, (name, items) => isUnused(name) && (items as unknown[]).length > 0);
  return rows.map((row, index) => (index === 0 ? { ...addFields(row), ...addedTables } : addFields(row)));
}

/** Returns the text fields of `document`, and of its objects such as `Header` or `meta`, that name its currency. */
function findCurrencyFields(document: JsonObject): JsonObject {
  const headers = Object.entries(document).filter(([name]) => /^(header|meta|metadata)$/i.test(name));
  const fields = Object.assign({}, ...headers.map(([, value]) => value).filter(isObject), document);
  return filterFields(
    fields,
    (name, value) => typeof value === "string" && CURRENCY_NAME_PATTERN.test(name) && !getNumberText(value),
  );
}

/** Returns `value` without the totals in its arrays of records, which become child tables. */
function removeNestedTotals<Value>(value: Value, tableName: string): Value {
  if (Array.isArray(value)) {
    const items = value.every(isObject) ? splitTotalRecords(value, tableName).rows : value;
    return items.map((item) => removeNestedTotals(item, tableName)) as Value;
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([name, item]) => [
    name,
    isSummaryKey(name) ? item : removeNestedTotals(item, tableName),
  ]);
  return Object.fromEntries(entries);
}

function toLayoutField([name, value]: [string, unknown]): LayoutField {
  if (!Array.isArray(value) || !value.every(isObject)) return { name, type: isObject(value) ? "object" : "other" };
  return { name, type: "records", itemFieldNames: value[0] && Object.keys(value[0]) };
}

function filterFields(object: JsonObject, isKept: (name: string, value: unknown) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([name, value]) => isKept(name, value)));
}
