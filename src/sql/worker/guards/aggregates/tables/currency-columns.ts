/** Finds the column that has the currency of a money column, within one table. */
import { splitWords } from "../../../../../core/text/words.ts";
import {
  findCurrencyCodeInName,
  getCurrencyQualifiers,
  getDocumentFieldRank,
  getQualifiersByValues,
  isBaseCurrencyName,
} from "../../../../tables/money-names.ts";
import type { ColumnStats } from "../../../column-stats.ts";
import type { MaterializedTable } from "../../../materialize-table.ts";
import { getVisibleColumns } from "../../../visible-columns.ts";

/** The members that identify a currency that is sent as an object, most specific first. */
const CURRENCY_MEMBER_PATTERNS = [/code$|^iso/i, /^@?id$/i, /^(value|key|name|symbol|data)$/i];

/**
 * Returns the currency of the amount at `path` in `table`: a column, a constant code, `false` for the ledger's base
 * currency, or `undefined` if the table does not have it. It searches from the innermost object outwards.
 */
export function findCurrency(table: MaterializedTable, path: string[]): ColumnStats | string | false | undefined {
  const words = path.flatMap(splitWords);
  const containers = [table.rootStats];
  for (const name of path.slice(0, -1)) containers.unshift(containers[0]?.children.get(name) ?? table.rootStats);
  for (const [depth, container] of containers.entries()) {
    const candidates = getCurrencyColumns(table, container);
    const specific = candidates.find(
      ({ qualifiers }) => qualifiers.length > 0 && qualifiers.every((word) => words.includes(word)),
    );
    if (specific) return specific.column;
    const general = candidates.find(({ qualifiers }) => qualifiers.length === 0);
    // In a money object such as `base_amount: {value, currency}`, the object's own currency is decisive.
    if (general && container !== table.rootStats) return general.column;
    const name = path.at(-1 - depth) ?? "";
    const unit = container.children.get("unit");
    if (name === "value" && container !== table.rootStats && unit?.stringCount) return unit;
    const code = findCurrencyCodeInName(name);
    if (code) return code;
    if (isBaseCurrencyName(name, [...container.children.keys()])) return false;
  }
  return findRowCurrency(table);
}

/** Returns the column that has the currency of a whole row of `table`. */
export function findRowCurrency(table: MaterializedTable): ColumnStats | undefined {
  const documents = [...table.rootStats.children.values()]
    .filter(({ name }) => getDocumentFieldRank(name) >= 0)
    .sort((left, right) => getDocumentFieldRank(left.name) - getDocumentFieldRank(right.name));
  const candidates = [table.rootStats, ...documents].flatMap((container) => getCurrencyColumns(table, container));
  const general = candidates.find(({ qualifiers }) => qualifiers.length === 0);
  return (general ?? candidates.find(({ column }) => !isBaseCurrencyName(column.name)))?.column;
}

/** Returns the column at the dotted `path` of `table`, in any letter case. For an object, returns its code or id. */
export function findNamedCurrency(table: MaterializedTable, path: string): ColumnStats | undefined {
  const column = [...table.inferredTypes.keys()].find(
    (candidate) => candidate.path.join(".").toLowerCase() === path.toLowerCase(),
  );
  return column && getIdentifyingColumn(table, column);
}

/** Returns the currency columns of `container` that have values: the most qualified first, then codes before ids. */
function getCurrencyColumns(
  table: MaterializedTable,
  container: ColumnStats,
): { column: ColumnStats; qualifiers: string[] }[] {
  const isSecondary = ({ name }: ColumnStats): number => Number(/(id|symbol|name)$/i.test(name));
  const fields = getVisibleColumns(container);
  const hasNamedCurrency = fields.some(
    ([name, field]) => field.valueCount > 0 && getCurrencyQualifiers(name)?.length === 0,
  );
  return fields
    .flatMap(([name, field]) => {
      const qualifiers = getCurrencyQualifiers(name) ?? (hasNamedCurrency ? undefined : getCodeQualifiers(field));
      const column = qualifiers && getIdentifyingColumn(table, field);
      if (!qualifiers || !column || column.valueCount === 0) return [];
      const { kind } = table.inferredTypes.get(column) ?? {};
      const isAmount =
        qualifiers.length > 0 && (isDecimalColumn(table, column) || (kind === "integer" && !/id$/i.test(column.name)));
      return isAmount || kind === "boolean" ? [] : { column, qualifiers };
    })
    .sort(
      (left, right) =>
        right.qualifiers.length - left.qualifiers.length || isSecondary(left.column) - isSecondary(right.column),
    );
}

/** Returns the words that say which amounts `field` applies to, if its values show that it has currencies. */
export function getCodeQualifiers({
  name,
  currencyCodeCount,
  valueCount,
  emptyStringCount,
}: ColumnStats): string[] | undefined {
  return getQualifiersByValues(name, currencyCodeCount, valueCount - emptyStringCount);
}

function getIdentifyingColumn(table: MaterializedTable, field: ColumnStats): ColumnStats | undefined {
  if (table.inferredTypes.get(field)?.kind !== "object") return field;
  const members = [...field.children.values()].filter(({ valueCount }) => valueCount > 0);
  const [member] = CURRENCY_MEMBER_PATTERNS.flatMap((pattern) => members.filter(({ name }) => pattern.test(name)));
  return member && getIdentifyingColumn(table, member);
}

/** Whether `column` has decimal numbers. A column of numeric strings counts, since a query can add them up. */
export function isDecimalColumn(table: MaterializedTable, column: ColumnStats): boolean {
  const { kind } = table.inferredTypes.get(column) ?? {};
  return kind === "decimal" || (kind === "text" && column.hasDecimalPoint && !column.getMismatch("number"));
}
