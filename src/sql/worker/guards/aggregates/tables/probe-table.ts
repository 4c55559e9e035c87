/** Exposes a loaded table to a probe query, with hidden columns for the identity and the currency of its rows. */

import { memoizeByKey } from "../../../../../core/memoize.ts";
import { quoteSqlIdentifier, quoteSqlString } from "../../../../../core/text/sql-quote.ts";
import { getLocalName } from "../../../../parser/qualified-names.ts";
import { classifyRateName, getCurrencyQualifiers, isPerUnitName } from "../../../../tables/money-names.ts";
import { UTC_COLUMN_SUFFIX } from "../../../../tables/row-schema.ts";
import type { SqlReferencedNames } from "../../../../worker-protocol.ts";
import type { ColumnStats } from "../../../column-stats.ts";
import { buildColumn } from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { isSameName } from "../../../syntax/traverse-nodes.ts";
import type { ColumnConversions } from "../../../table-view.ts";
import { buildTableSelectList, findUtcColumns } from "../../../table-view.ts";
import { findIriColumns, getVisibleColumns } from "../../../visible-columns.ts";
import type { Relation, RelationColumn } from "../probe/scope.ts";
import { type CurrencyTrace, createTerm, type Trace } from "../probe/trace.ts";
import { getCodeQualifiers, isDecimalColumn } from "./currency-columns.ts";
import {
  type CurrencyLookup,
  type CurrencySource,
  findCurrencySource,
  findDocumentCurrencySource,
  findRowCurrencySource,
  getLocalCurrencySource,
  getPhysicalColumnSql,
  isRateByCurrency,
} from "./currency-source.ts";
import type { LoadedTable } from "./table-statistics.ts";

const NON_MONEY_KIND_PATTERN = /^(boolean|date|timestamp|unix|unixMs|object)$/;

export class ProbeTable {
  #relation?: Relation;
  readonly #hiddenNamesBySql = new Map<string, string>();

  /** `probeName` is the name of the CTE through which the probe reads the table. */
  constructor(
    readonly loadedTable: LoadedTable,
    readonly probeName: string,
    readonly referencedNames: SqlReferencedNames,
    readonly currencyLookup: CurrencyLookup,
  ) {}

  /** Traced on first use, because finding a column's currency may load another table. */
  get relation(): Relation {
    this.#relation ??= this.#traceRelation();
    return this.#relation;
  }

  #traceRelation(): Relation {
    const { loadedTable, referencedNames } = this;
    const { table } = loadedTable;
    const visibleColumns = getVisibleColumns(table.rootStats);
    const columns = [
      ...visibleColumns,
      ...findIriColumns(table).map((column): [string, ColumnStats] => [`${column.name}_id`, column]),
      ...findUtcColumns(table, table.rootStats, referencedNames.names).map(([name, column]): [string, ColumnStats] => [
        name + UTC_COLUMN_SUFFIX,
        column,
      ]),
    ].map(([name, column]): RelationColumn => ({ name, trace: this.#traceColumn(column) }));
    return {
      columns: columns.length > 0 ? columns : [{ name: "value", trace: { terms: [] } }],
      buildRowId: () => this.#getHiddenColumn("rowid::VARCHAR"),
      baseTable: { name: loadedTable.plan.name, traceRowCurrency: () => this.#traceRowCurrency() },
      isUniqueKey: (names) =>
        visibleColumns.some(([name, column]) => names.includes(name.toLowerCase()) && this.#isUnique(column)),
    };
  }

  /** Builds the CTE. Call it last, when every hidden column has been requested. */
  buildCteSql(conversions: ColumnConversions): string {
    const { table, plan } = this.loadedTable;
    const hiddenItems = [...this.#hiddenNamesBySql].map(([sql, name]) => `${sql} AS ${quoteSqlIdentifier(name)}`);
    const selectList = [buildTableSelectList(table, plan, this.referencedNames, conversions), ...hiddenItems].join(
      ", ",
    );
    return `${quoteSqlIdentifier(this.probeName)} AS NOT MATERIALIZED (SELECT ${selectList} FROM ${table.physicalName})`;
  }

  #getHiddenColumn(sql: string): SyntaxNode {
    const name = this.#hiddenNamesBySql.get(sql) ?? `${this.probeName}_${this.#hiddenNamesBySql.size}`;
    this.#hiddenNamesBySql.set(sql, name);
    return buildColumn(name);
  }

  #isUnique(column: ColumnStats): boolean {
    const { table } = this.loadedTable;
    const sql = getPhysicalColumnSql(table, column);
    if (!sql) return false;
    // A comparison with a number or a date converts text, so '01' and '1' would match the same row.
    const isText = table.inferredTypes.get(column)?.kind === "text";
    const valueSql = isText
      ? `coalesce(TRY_CAST(${sql} AS DOUBLE)::VARCHAR, TRY_CAST(${sql} AS DATE)::VARCHAR, ${sql})`
      : sql;
    return (
      this.currencyLookup.statistics.getValues(
        table,
        `SELECT count(${sql}) = count(DISTINCT ${valueSql}) FROM ${table.physicalName}`,
      )?.[0] === "true"
    );
  }

  readonly #traceColumn = memoizeByKey((column: ColumnStats): Trace => {
    const { table } = this.loadedTable;
    const kind = table.inferredTypes.get(column)?.kind ?? "unknown";
    const valueSql = getPhysicalColumnSql(table, column) ?? "NULL";
    const trace = this.#traceValue(
      column.path,
      valueSql,
      kind,
      this.#isReferenced(column),
      isDecimalColumn(table, column),
    );
    if (getCodeQualifiers(column)) return { ...trace, dependsOnCurrency: true };
    if (
      trace.rate === "candidate" &&
      this.#isReferenced(column) &&
      isRateByCurrency(table, column, this.currencyLookup)
    )
      return { ...trace, rate: "byCurrency" };
    if (kind === "json") return { ...trace, getMember: (name) => this.#traceJsonMember(column.path, valueSql, name) };
    const getMember = (name: string): Trace | undefined => {
      const [, member] = getVisibleColumns(column).find(([memberName]) => isSameName(memberName, name)) ?? [];
      return member && this.#traceColumn(member);
    };
    return kind === "object" ? { ...trace, getMember } : trace;
  });

  /** Whether the query can add up `column`. Finding the currency of any other column could load a table unnecessarily. */
  #isReferenced({ path: [name = ""], valueCount }: ColumnStats): boolean {
    const sqlNames = [name.toLowerCase(), `${name.toLowerCase()}_2`];
    const isNamed = sqlNames.some((sqlName) => this.referencedNames.names.has(sqlName));
    return valueCount > 0 && (this.loadedTable.plan.selectsAllColumns || isNamed);
  }

  #traceRowCurrency(): CurrencyTrace | undefined {
    const source = findRowCurrencySource(this.loadedTable, this.currencyLookup);
    return source && this.#createCurrencyTrace(source, [], source.sql);
  }

  #createCurrencyTrace(source: CurrencySource, amountPath: string[], sql: string): CurrencyTrace {
    const { codes, column, ancestors, currencyPath } = source;
    const origin = { tableName: this.loadedTable.plan.name, amountPath, ancestors, currencyPath };
    return { build: () => this.#getHiddenColumn(sql), codes, key: column?.path.join("."), origin };
  }

  #traceJsonMember(parentPath: string[], parentSql: string, name: string): Trace {
    const extractMember = (memberName: string): string => `(${parentSql}::JSON ->> ${quoteSqlString(memberName)})`;
    const path = [...parentPath, name];
    const trace = this.#traceValue(path, extractMember(name), "unknown", true, false, extractMember("currency"));
    return { ...trace, getMember: (memberName) => this.#traceJsonMember(path, extractMember(name), memberName) };
  }

  #traceValue(
    path: string[],
    valueSql: string,
    kind: string,
    isReferenced: boolean,
    isDecimal: boolean,
    jsonCurrencySql?: string,
  ): Trace {
    const tableName = this.loadedTable.plan.name;
    const [key, name] = [path.join("."), path.at(-1) ?? ""];
    const isPresentSql = `${valueSql} IS NOT NULL`;
    const isNonZeroSql = `${isPresentSql} AND TRY_CAST(${valueSql}::VARCHAR AS DOUBLE) IS DISTINCT FROM 0`;
    const contributesSql = kind === "integer" || kind === "decimal" ? `${valueSql} <> 0` : isNonZeroSql;
    const buildWhere = (conditionSql: string, sql: string): SyntaxNode =>
      this.#getHiddenColumn(`CASE WHEN ${conditionSql} THEN ${sql} END`);
    const term = {
      ...createTerm(key, tableName, () => buildWhere(contributesSql, "rowid::VARCHAR")),
      buildAverageId: () => buildWhere(isPresentSql, "rowid::VARCHAR"),
    };
    const rate = classifyRateName(name, getLocalName(tableName));
    const canBeMoney = isReferenced && !NON_MONEY_KIND_PATTERN.test(kind) && rate !== "exchange";
    const ownSource = canBeMoney
      ? findCurrencySource(this.loadedTable, path, isDecimal, this.currencyLookup, jsonCurrencySql)
      : undefined;
    const lacksCurrency = canBeMoney && ownSource === undefined;
    const source = lacksCurrency
      ? (findDocumentCurrencySource(this.loadedTable, this.currencyLookup) ??
        getLocalCurrencySource(this.currencyLookup))
      : ownSource;
    const currency = source
      ? this.#createCurrencyTrace(source, path, `CASE WHEN ${contributesSql} THEN ${source.sql} END`)
      : undefined;
    const isPerUnit = isPerUnitName(name);
    return {
      terms: [term],
      currency,
      lacksCurrency,
      valueKey: key,
      rate: currency ? undefined : rate,
      dependsOnCurrency: !currency && path.some((segment) => getCurrencyQualifiers(segment)),
      isPerUnit,
      isNonAdditive: isPerUnit || /^(date|timestamp|unix)/.test(kind),
    };
  }
}
