/**
 * Decides how one query reads the columns whose plain values could give it a wrong result: masked values, numbers and
 * dates in text, and local times. Each rule changes the conversion of a column, leaves it, or rejects the query.
 */
import { getErrorMessage } from "../../../core/errors.ts";
import { isDateLikeFieldName } from "../../tables/column-name-hints.ts";
import { DEFAULT_DECIMAL_SCALE, formatDecimalType } from "../../tables/row-schema.ts";
import type { SqlQueryJob } from "../../worker-protocol.ts";
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import { WorkerQueryError } from "../errors.ts";
import { SOURCE_TEXT_SUFFIX } from "../internal-names.ts";
import type { MaterializedTablesByPlan } from "../materialize-table.ts";
import { hasAmbiguousDecimalPoint } from "../number-formats.ts";
import type { WorkerDatabase } from "../table-builder.ts";
import type { ColumnConversions } from "../table-view.ts";
import { findColumnUses } from "./column-uses.ts";
import { checkDigitGrouping, createDigitGroupingError, hasDigitGrouping } from "./digit-grouping.ts";
import { checkJsonValues, hasJsonValues } from "./json-values.ts";
import {
  type ConversionContext,
  findLoadedColumns,
  getColumnUses,
  isEmptyTextColumn,
  type LoadedColumn,
  testTableRows,
} from "./loaded-column.ts";
import { checkMaskedColumns, createMaskedColumnError, isMaskedColumn } from "./masked-columns.ts";
import { checkNumberToTextCasts } from "./number-to-text-casts.ts";
import { buildNumericConversionSql, canConvertToNumbers, checkNumericText, hasNumbersAsText } from "./numeric-text.ts";
import { checkTextDates, createAmbiguousDateError, isAmbiguousDateColumn, isUnparsedDateColumn } from "./text-dates.ts";
import { checkUtcOffsets, isLocalTimeColumn } from "./utc-offsets.ts";

/** Another type for `column`, which is tried if the query does not bind. With `error`, it only identifies the cause. */
interface AlternativeConversion {
  column: LoadedColumn;
  sql: string;
  error?: WorkerQueryError;
}

type BindQuery = (conversions: ColumnConversions) => Promise<BoundExpression[]>;

/** Every subset of this many alternatives is tried, and each attempt binds the query once. */
const MAX_COMBINED_ALTERNATIVES = 6;
const MAX_ALTERNATIVES = 30;
const TYPE_ERROR_PATTERN = /^Binder Error.*(VARCHAR|DATE|TIMESTAMP)/s;
/** The start of a string literal that is a date, or a conversion to a time zone. */
const DATE_OR_ZONE_PATTERN = /'\d{4}-\d\d-\d\d|time\s*zone/i;

/** Applies the rules to the query of `job`. It binds the query only if it can read a column that a rule covers. */
export async function chooseColumnConversions(
  database: WorkerDatabase,
  job: SqlQueryJob,
  tables: MaterializedTablesByPlan,
  bindQuery: BindQuery,
): Promise<ColumnConversions> {
  const columns = findLoadedColumns(job, tables);
  const hasDateOrZone = [job.sql, ...job.viewStatements].some((sql) => DATE_OR_ZONE_PATTERN.test(sql));
  if (!columns.some((column) => hasApplicableRule(column, job, hasDateOrZone))) return new Map();

  const { conversions, expressions } = await findBindableConversions(columns, job, bindQuery);
  const context: ConversionContext = {
    job,
    columns: new Map(columns.map((column) => [column.stats, column])),
    uses: findColumnUses(expressions),
    conversions,
    findUses: (candidate) => bindQuery(candidate).then(findColumnUses, () => undefined),
    testRows: (table, sql) => testTableRows(database.connection, table, sql),
  };
  checkMaskedColumns(context);
  assertIndependentOfPushdown(context);
  checkDigitGrouping(context);
  await checkTextDates(context);
  await checkNumericText(context);
  await checkNumberToTextCasts(context);
  await checkJsonValues(context);
  await checkUtcOffsets(context);
  return conversions;
}

function hasApplicableRule(column: LoadedColumn, job: SqlQueryJob, hasDateOrZone: boolean): boolean {
  const { stats, type } = column;
  return (
    [isMaskedColumn, hasNumbersAsText, isLocalTimeColumn, isUnparsedDateColumn, hasJsonValues, isEmptyTextColumn].some(
      (isCovered) => isCovered(column),
    ) ||
    stats.dates.isoColumnIndex !== undefined ||
    stats.hasClockTimes ||
    hasDigitGrouping(column) ||
    (hasDateOrZone && (type.kind === "text" ? !stats.declaredSchema.enumValues : type.buildInstantSql !== undefined)) ||
    (job.hasPushdownFilters === true && (canOtherRowsChangeType(column) || isOnlyFalse(column)))
  );
}

export function canOtherRowsChangeType(column: LoadedColumn): boolean {
  return (
    column.type.isMidnightUncertain === true || (hasAmbiguousDecimalPoint(column.stats) && !hasDigitGrouping(column))
  );
}

/** Whether `column` is undeclared and has only `false`, which other rows could show to be the marker of an empty value. */
export function isOnlyFalse({ stats }: LoadedColumn): boolean {
  return stats.falseCount > 0 && stats.valueCount === 0 && stats.declaredSchema.kind === "unknown";
}

/** Throws if pushdown removed rows that could change the meaning of a column. The server then fetches all rows. */
function assertIndependentOfPushdown(context: ConversionContext): void {
  if (!context.job.hasPushdownFilters) return;
  for (const column of context.columns.values()) {
    const uses = getColumnUses(context, column);
    // A boolean condition, as in `WHERE NOT paid` or `paid = false`, shows that the query means a boolean.
    const dependsOnFalse =
      isOnlyFalse(column) &&
      uses.length > 0 &&
      !uses.some(({ kind, consumer = {} }) => kind === "equality" || getBoundFunctionName(consumer) === "not");
    if (dependsOnFalse || (canOtherRowsChangeType(column) && uses.length > 0))
      throw new WorkerQueryError(
        "unfilteredRowsRequired",
        `The type of ${column.qualifiedName} cannot be inferred from the filtered rows.`,
      );
  }
}

/** Binds the query with the fewest alternative conversions. If no combination binds, throws the error of the plain one. */
async function findBindableConversions(
  columns: LoadedColumn[],
  job: SqlQueryJob,
  bindQuery: BindQuery,
): Promise<{ conversions: ColumnConversions; expressions: BoundExpression[] }> {
  try {
    return { conversions: new Map(), expressions: await bindQuery(new Map()) };
  } catch (plainError) {
    if (!TYPE_ERROR_PATTERN.test(getErrorMessage(plainError))) throw plainError;
    const alternatives = columns
      .filter(({ stats }) => job.referencedNames.names.has(stats.name.toLowerCase()))
      .flatMap(getAlternativeConversions)
      .slice(0, MAX_ALTERNATIVES);
    for (const combination of listCombinations(alternatives)) {
      const conversions: ColumnConversions = new Map(combination.map(({ column, sql }) => [column.stats, sql]));
      const expressions = await bindQuery(conversions).catch(() => undefined);
      if (!expressions) continue;
      const error = combination.find((alternative) => alternative.error)?.error;
      if (error) throw error;
      return { conversions, expressions };
    }
    throw plainError;
  }
}

function getAlternativeConversions(column: LoadedColumn): AlternativeConversion[] {
  const { stats, type, physicalName } = column;
  if (isMaskedColumn(column)) {
    const isDate = isDateLikeFieldName(stats.name) || /^(date|timestamp)$/.test(stats.declaredSchema.kind);
    return [{ column, sql: isDate ? "NULL::TIMESTAMP" : "NULL::INTEGER", error: createMaskedColumnError(column) }];
  }
  if (isEmptyTextColumn(column))
    return [formatDecimalType(DEFAULT_DECIMAL_SCALE, 0), "DATE"].map((sqlType) => ({
      column,
      sql: `NULL::${sqlType}`,
    }));
  if (isAmbiguousDateColumn(column)) return [{ column, sql: "NULL::DATE", error: createAmbiguousDateError(column) }];
  if (hasDigitGrouping(column)) return [{ column, sql: "NULL::DECIMAL", error: createDigitGroupingError(column) }];
  if (canConvertToNumbers(column)) return [{ column, sql: buildNumericConversionSql(column, false) }];
  // A query may parse the dates itself, as it must where their order is ambiguous.
  const hasSourceText = (type.kind === "date" || type.kind === "timestamp") && stats.dates.nonIsoCount > 0;
  return hasSourceText ? [{ column, sql: physicalName + SOURCE_TEXT_SUFFIX }] : [];
}

/** Returns the non-empty subsets of `items` by increasing size. For many items, only the sizes 1, all but 1, and all. */
function listCombinations<Item>(items: Item[]): Item[][] {
  if (items.length > MAX_COMBINED_ALTERNATIVES)
    return [...items.map((item) => [item]), ...items.map((item) => items.filter((other) => other !== item)), items];
  return Array.from({ length: 2 ** items.length - 1 }, (_, index) =>
    items.filter((_item, bit) => (index + 1) & (1 << bit)),
  ).sort((left, right) => left.length - right.length);
}
