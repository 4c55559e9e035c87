import type { DescriptionRow } from "../../core/formats/xlsx/workbook.ts";
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import type { SqlQueryResult } from "../../core/sql-result.ts";

/** The fields of a query's result that describe its rows. */
export type QuerySummary = Omit<SqlQueryResult, "columns" | "rows" | "truncated">;

export interface ExportDescription {
  sql: string;
  allowedGuards?: string[];
  profile?: string;
  /** The `timeZone` setting for each of `summary.sources`. */
  sourceTimeZones: string[];
  exportedAt: string;
  summary: QuerySummary;
}

/** Builds the rows of a workbook's second sheet, from which a reader can tell where the values came from. */
export function buildQuerySheet(description: ExportDescription): DescriptionRow[] {
  const { sql, allowedGuards, profile, sourceTimeZones, exportedAt, summary } = description;
  const fields: [label: string, value: string | undefined][] = [
    ["SQL", sql],
    ["Rows", String(summary.rowCount)],
    ["Exported at", exportedAt],
    ["Profile", profile],
    ["Disabled guards", allowedGuards?.join(", ")],
    ...(summary.notes ?? []).map((note): [string, string] => ["Note", note]),
  ];
  return [
    ...fields.filter(([, value]) => value).map((values) => ({ values })),
    { values: [] },
    {
      values: ["Source", "Fetched at", "Rows read", "Profile", "Time zone", "Arguments", "API defaults"],
      isHeader: true,
    },
    ...summary.sources.map((source, index) => ({
      values: [
        source.table,
        source.fetchedAt,
        Number(source.rows),
        source.profile,
        sourceTimeZones[index],
        formatArguments(source.arguments),
        formatArguments(source.defaults),
      ],
    })),
  ];
}

function formatArguments(args: Record<string, unknown> = {}): string | undefined {
  return Object.keys(args).length > 0 ? stringifyLosslessJson(args) : undefined;
}
