/** Rejects a query that reads as numbers a column whose points may separate thousands. */
import { WorkerQueryError } from "../errors.ts";
import { type ConversionContext, getColumnUses, type LoadedColumn } from "./loaded-column.ts";
import { NUMERIC_TYPE_PATTERN } from "./numeric-text.ts";

export function hasDigitGrouping({ stats }: LoadedColumn): boolean {
  return stats.digitGroupingEvidence !== undefined;
}

/** Throws if the query orders a column that `markDigitGrouping` has marked, or casts it to a number. */
export function checkDigitGrouping(context: ConversionContext): void {
  for (const column of [...context.columns.values()].filter(hasDigitGrouping)) {
    const isReadAsNumber = getColumnUses(context, column).some(({ kind, consumer }) =>
      kind === "cast" ? NUMERIC_TYPE_PATTERN.test(consumer?.return_type?.id ?? "") : /^(order|range)$/.test(kind),
    );
    if (isReadAsNumber) throw createDigitGroupingError(column);
  }
}

export function createDigitGroupingError({ qualifiedName, stats, settingPath }: LoadedColumn): WorkerQueryError {
  const name = stats.path.join(".");
  return new WorkerQueryError(
    "ambiguousNumericText",
    `${qualifiedName} has ${stats.groupedNumberSample}, whose point may separate thousands, because ${stats.digitGroupingEvidence}. If it does, use \`replace(replace(nullif(${name}, ''), '.', ''), ',', '.')::DECIMAL(38,6)\`. If it is a decimal point, use (${name} || '')::DECIMAL(38,3), or the operator can set ${settingPath}.type to DECIMAL.`,
  );
}
