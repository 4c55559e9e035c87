/** Detects strings such as `"1.200"` in a table whose other numbers show that a point can separate thousands. */
import { isLabelFieldName, isMeasureFieldName, isMoneyFieldName } from "../tables/column-name-hints.ts";
import type { ColumnStats } from "./column-stats.ts";

/** Whether every point in the strings of `stats` could separate thousands, so that other values must decide. */
export function hasAmbiguousDecimalPoint(stats: ColumnStats): boolean {
  const { groupedNumberSample, hasProvenDecimalPoint, declaredSchema, name } = stats;
  return (
    groupedNumberSample !== undefined &&
    !hasProvenDecimalPoint &&
    !declaredSchema.isOverridden &&
    !isLabelFieldName(name)
  );
}

/** Sets `digitGroupingEvidence` on each of `columns`, the fields of one table, whose points may separate thousands. */
export function markDigitGrouping(columns: ColumnStats[]): void {
  // Other fields may hold a list of ids or an IP address.
  const evidenceColumn = columns.find(
    ({ name, decimalCommaSample = "" }) =>
      decimalCommaSample !== "" &&
      (isMoneyFieldName(name) ||
        isMeasureFieldName(name) ||
        (/\.\d{3},|,\d\d\b/.test(decimalCommaSample) && !isLabelFieldName(name))),
  );
  for (const stats of columns.filter(hasAmbiguousDecimalPoint)) {
    const evidence = stats.decimalCommaSample ? stats : evidenceColumn;
    if (evidence) stats.digitGroupingEvidence = `${evidence.path.join(".")} has ${evidence.decimalCommaSample}`;
  }
}
