/** Builds the SQL that computes the currency of a money column from the physical tables. */
import { quoteSqlString } from "../../../../../core/text/sql-quote.ts";
import { UNLOADED_CURRENCY_PREFIX } from "../../../../guard-names.ts";
import { findColumnSetting } from "../../../../tables/column-setting.ts";
import { isMoneyPath } from "../../../../tables/money-names.ts";
import type { ColumnStats } from "../../../column-stats.ts";
import { formatPhysicalColumnName, SYNTHETIC_KEY_PREFIX } from "../../../internal-names.ts";
import type { MaterializedTable } from "../../../materialize-table.ts";
import { LineageAnalysisError } from "../../../syntax/syntax-node.ts";
import type { CurrencyOrigin } from "../probe/trace.ts";
import { findCurrency, findNamedCurrency, findRowCurrency } from "./currency-columns.ts";
import { findDocumentReference } from "./document-references.ts";
import type { LoadedTable, TableStatistics } from "./table-statistics.ts";

export interface CurrencySource extends Pick<CurrencyOrigin, "ancestors" | "currencyPath"> {
  /** An expression over the physical table. It is never NULL. */
  sql: string;
  /** At most two of the codes that `sql` returns. */
  codes: string[];
  /** The column of the same table whose value alone determines the currency. */
  column?: ColumnStats;
}

export interface CurrencyLookup {
  statistics: TableStatistics;
  /** The code of the rows that have no currency. */
  missingCode: string;
  /** Set if the query reads the same table of another profile, whose local currency and currency ids can differ. */
  profile?: string;
}

/** Starts the code of the amounts that are in the unknown currency of a profile. */
export const LOCAL_CURRENCY_PREFIX = "the local currency of ";

/** Returns the local currency of `profile`, if the query could add it to that of another profile. */
export function getLocalCurrencySource({ profile }: CurrencyLookup): CurrencySource | undefined {
  if (profile === undefined) return undefined;
  const code = LOCAL_CURRENCY_PREFIX + profile;
  return { sql: quoteSqlString(code), codes: [code], ancestors: [], currencyPath: [] };
}

/**
 * Returns the currency of the amount at `path` in `loaded`, `false` if it needs none, or `undefined` if it is unknown.
 * For a member of a JSON value, `jsonCurrencySql` reads the currency beside it, which takes precedence.
 */
export function findCurrencySource(
  loaded: LoadedTable,
  path: string[],
  isDecimal: boolean,
  lookup: CurrencyLookup,
  jsonCurrencySql?: string,
): CurrencySource | false | undefined {
  const setting = findColumnSetting(loaded.plan.columnCurrencies ?? {}, loaded.plan.nestedPath, path);
  if (setting === "local") return getLocalCurrencySource(lookup) ?? false;
  if (setting === undefined && !isMoneyPath(path, isDecimal)) return false;
  const currency =
    typeof setting === "object"
      ? findNamedCurrency(loaded.table, setting.column)
      : (setting ?? findCurrency(loaded.table, path));
  if (currency === false) return (setting === undefined && getLocalCurrencySource(lookup)) || false;
  if (typeof currency === "string") {
    const code = currency.toUpperCase();
    return { sql: quoteSqlString(code), codes: [code], ancestors: [], currencyPath: [] };
  }
  const findInParent = (table: MaterializedTable): ColumnStats | undefined =>
    typeof setting === "object" ? findNamedCurrency(table, setting.column) : findRowCurrency(table);
  const source = buildCurrencySource(loaded, currency, findInParent, lookup);
  if (!jsonCurrencySql || setting) return source;
  const sql = `coalesce(${buildCurrencyCodeSql(jsonCurrencySql)}, ${source?.sql ?? quoteSqlString(lookup.missingCode)})`;
  const codes = getCurrencyCodes(loaded.table, sql, lookup);
  if (!source && codes.join() === lookup.missingCode) return undefined;
  return { ancestors: [], currencyPath: [...path.slice(0, -1), "currency"], ...source, sql, codes, column: undefined };
}

/** Returns the currency of the order, invoice or account that each row of `loaded` refers to in another list. */
export function findDocumentCurrencySource(loaded: LoadedTable, lookup: CurrencyLookup): CurrencySource | undefined {
  const reference = findDocumentReference(loaded, lookup.statistics.documentTables);
  const document = reference && lookup.statistics.getDocument(reference.document);
  const source = document && findRowCurrencySource(document, lookup);
  if (!reference || !source) return undefined;
  const { column } = reference;
  const { plan, table } = document;
  const keyName = table.keyField ?? "";
  const referenceSql = getPhysicalColumnSql(loaded.table, column);
  const keySql = getPhysicalColumnSql(table, table.rootStats.children.get(keyName));
  if (!referenceSql || !keySql) return undefined;
  const referencePath = column.iriCount > 0 && keyName !== "@id" ? [`${column.name}_id`] : column.path;
  // The normalization of a code also reduces an IRI to its id.
  const conditionSql = `${buildCurrencyCodeSql(keySql)} = ${buildCurrencyCodeSql(referenceSql)}`;
  const sql = `(SELECT min(${source.sql}) FROM ${table.physicalName} WHERE ${conditionSql})`;
  const ancestors = [{ tableName: plan.name, keyName, referencePath }, ...source.ancestors];
  if (!reference.document.isPartial) return { ...source, sql, column, ancestors };
  // Each document that was not loaded can have any currency.
  const prefixSql = quoteSqlString(`${UNLOADED_CURRENCY_PREFIX}${plan.name} `);
  const partialSql = `coalesce(${sql}, ${prefixSql} || ${buildCurrencyCodeSql(referenceSql)})`;
  return { ...source, sql: partialSql, codes: getCurrencyCodes(loaded.table, partialSql, lookup), column, ancestors };
}

/** Returns the currency of a whole row of `loaded`. */
export function findRowCurrencySource(loaded: LoadedTable, lookup: CurrencyLookup): CurrencySource | undefined {
  return buildCurrencySource(loaded, findRowCurrency(loaded.table), findRowCurrency, lookup);
}

/**
 * Whether the values of `column`, which is named like a rate, are exchange rates of the currency in their row: the
 * rates of one currency are similar, no two currencies share one, and they are not all typical of a tax or a discount.
 */
export function isRateByCurrency(table: MaterializedTable, column: ColumnStats, lookup: CurrencyLookup): boolean {
  const [rateSql, codeSql] = [column, findRowCurrency(table)].map((source) => getPhysicalColumnSql(table, source));
  if (!rateSql || !codeSql) return false;
  const sql = `SELECT bool_and(is_plausible) AND bool_or(rate <> round(rate, 2) OR rate > 0.3 AND (rate = 1 OR rate <> round(rate)))
    FROM (SELECT rate, count(*) OVER (PARTITION BY rate) = 1 AND rate < 2 * min(rate) OVER (PARTITION BY code) AS is_plausible
      FROM (SELECT DISTINCT TRY_CAST(${rateSql} AS DOUBLE) AS rate, ${buildCurrencyCodeSql(codeSql)} AS code FROM ${table.physicalName})
      WHERE rate IS NOT NULL AND code IS NOT NULL)`;
  return lookup.statistics.getValues(table, sql)?.[0] === "true";
}

/** Returns the SQL of `column` in its physical table. */
export function getPhysicalColumnSql(table: MaterializedTable, column: ColumnStats | undefined): string | undefined {
  if (column?.columnIndex === undefined || table.inferredTypes.get(column)?.typeMismatch) return undefined;
  return `${table.physicalName}.${formatPhysicalColumnName(column.columnIndex)}`;
}

/** Builds the SQL that normalizes a currency: upper case, the last segment of an IRI, and NULL for an empty text. */
function buildCurrencyCodeSql(valueSql: string): string {
  return `nullif(upper(string_split(trim(${valueSql}::VARCHAR, ' /"'), '/')[-1]), '')`;
}

/** Reads the currency from `column`, and from the parent row where `column` is undefined or has no value. */
function buildCurrencySource(
  loaded: LoadedTable,
  column: ColumnStats | undefined,
  findInParent: (table: MaterializedTable) => ColumnStats | undefined,
  lookup: CurrencyLookup,
): CurrencySource | undefined {
  const { table } = loaded;
  const columnSql = getPhysicalColumnSql(table, column);
  if (column && !columnSql && column.valueCount > 0)
    throw new LineageAnalysisError(`the currency column ${column.name} has values of different types`);
  // If every row has a plain code, the statistics from loading replace two queries.
  if (columnSql && column?.currencyCodeCount === table.rowCount)
    return {
      sql: `upper(${columnSql})`,
      codes: [...column.currencyCodes],
      ancestors: [],
      currencyPath: column.path,
      column,
    };
  const buildCompletenessSql = (sql: string): string =>
    `SELECT count(${buildCurrencyCodeSql(sql)}) = count(*) FROM ${table.physicalName}`;
  const isComplete = columnSql && lookup.statistics.getValues(table, buildCompletenessSql(columnSql))?.[0] !== "false";
  const parent = isComplete ? undefined : lookup.statistics.getParent(loaded);
  const parentSource = parent && buildCurrencySource(parent, findInParent(parent.table), findInParent, lookup);
  const inherited = parent && parentSource && inheritCurrency(table, parent, parentSource);
  if (!column || !columnSql) return inherited;
  // A number is an id in one profile's own list of currencies.
  const codeSql =
    lookup.profile === undefined
      ? buildCurrencyCodeSql(columnSql)
      : `regexp_replace(${buildCurrencyCodeSql(columnSql)}, '^\\d+$', ${quoteSqlString(`\\0 of ${lookup.profile}`)})`;
  const sql = `coalesce(${codeSql}, ${inherited?.sql ?? quoteSqlString(lookup.missingCode)})`;
  const codes = getCurrencyCodes(table, sql, lookup);
  return { sql, codes, ancestors: [], currencyPath: column.path, column: inherited ? undefined : column };
}

function inheritCurrency(
  child: MaterializedTable,
  { plan, table }: LoadedTable,
  source: CurrencySource,
): CurrencySource {
  const keyName = (plan.nestedPath === undefined && table.keyField) || "_row";
  const inherited = { ...source, ancestors: [{ tableName: plan.name, keyName }, ...source.ancestors] };
  const parentColumn = child.rootStats.children.get(`${SYNTHETIC_KEY_PREFIX}_parent`);
  if (source.codes.length < 2) return { ...inherited, sql: quoteSqlString(source.codes[0] ?? ""), column: undefined };
  const referenceSql = getPhysicalColumnSql(child, parentColumn);
  const keySql =
    keyName === "_row"
      ? `${table.physicalName}.rowid + 1`
      : getPhysicalColumnSql(table, table.rootStats.children.get(keyName));
  const buildSql = (): string => {
    if (child.rowCount === 0) return "NULL";
    if (!referenceSql || !keySql)
      throw new LineageAnalysisError(`the rows of ${plan.name}, which have the currency, have no unique key`);
    const isSameType =
      child.inferredTypes.get(parentColumn as ColumnStats)?.kind ===
      (table.inferredTypes.get(table.rootStats.children.get(keyName) as ColumnStats)?.kind ?? "integer");
    const cast = isSameType ? "" : "::VARCHAR";
    return `(SELECT min(${source.sql}) FROM ${table.physicalName} WHERE (${keySql})${cast} = ${referenceSql}${cast})`;
  };
  return { ...inherited, sql: buildSql(), column: parentColumn };
}

function getCurrencyCodes(table: MaterializedTable, sql: string, { statistics }: CurrencyLookup): string[] {
  return statistics.getValues(table, `SELECT DISTINCT ${sql} FROM ${table.physicalName} LIMIT 2`) ?? [];
}
