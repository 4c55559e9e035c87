/** Serializes the result of `sql.query`. `SqlQueryResult` describes its JSON. */

import { CallError } from "../../core/errors.ts";
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import { measureResultText, type ResultLimit } from "../../core/result-limit.ts";
import type { SqlResultSource } from "../../core/sql-result.ts";
import { createTextResult, type ToolResult } from "../../core/tool.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import type { SqlQueryOutput } from "../worker-protocol.ts";
import { isSourceOfProfile, type SqlQueryAnalysis } from "./analyze-query.ts";

const TRUNCATION_NOTE = "Only the first rows fit in a result. Aggregate, or use ORDER BY with LIMIT and OFFSET.";
const EXPORT_HINT = " sql.export writes every row to a file.";

/** Formats `output`, and drops rows from the end until the text fits in `limit`. If `canExport`, the note on that names `sql.export`. */
export function formatQueryResult(
  output: SqlQueryOutput,
  snapshots: Map<TableFetchPlan, TableSnapshot>,
  analysis: SqlQueryAnalysis,
  limit: ResultLimit,
  canExport = false,
): ToolResult {
  const maxChars = limit.resultChars;
  const measureText = (text: string): number => measureResultText(text, limit);
  const { columns, jsonRows, rowCount, isRowCountLowerBound: rowCountIsLowerBound } = output;
  const sources = [
    ...[...snapshots].map(([{ source }, snapshot]) => ({
      profile: analysis.profiles.find((profile) => isSourceOfProfile(source, profile))?.name,
      ...buildResultSource(source.name, snapshot, output),
    })),
    ...[...analysis.providedTables.values()].map(({ source }) => source),
  ];
  const omissions = [...analysis.omittedProfilesByUnion].filter(([, profileNames]) => profileNames.length > 0);
  const warnings = [
    ...omissions.map(
      ([name, profileNames]) => `${name} omits the profiles that have no such table: ${profileNames.join(", ")}.`,
    ),
    ...output.warnings,
  ];

  function formatSuffix(isTruncated: boolean): string {
    const notes = isTruncated ? [...warnings, TRUNCATION_NOTE + (canExport ? EXPORT_HINT : "")] : warnings;
    const trailingFields = {
      rowCount,
      rowCountIsLowerBound,
      truncated: isTruncated,
      sources,
      omittedProfiles: omissions.length > 0 ? Object.fromEntries(omissions) : undefined,
      notes: notes.length > 0 ? notes : undefined,
    };
    // `slice` removes the opening brace, so that these fields continue the object that `prefix` opens.
    return `],${stringifyLosslessJson(trailingFields).slice(1)}`;
  }

  const prefix = `{"columns":${JSON.stringify(columns)},"rows":[`;
  // Each row is counted with one comma.
  let charCount = jsonRows.reduce((sum, row) => sum + measureText(row) + 1, measureText(prefix));
  const suffix = formatSuffix(output.isTruncated || charCount + measureText(formatSuffix(false)) > maxChars);
  charCount += measureText(suffix);
  while (jsonRows.length > 0 && charCount > maxChars) charCount -= measureText(jsonRows.pop() as string) + 1;
  if (charCount > maxChars)
    throw new CallError(
      "resultTooLarge",
      `The result exceeds the ${maxChars} ${limit.resultUnit} of limits.resultChars even without rows. Select fewer columns.`,
    );
  return createTextResult(prefix + jsonRows.join(",") + suffix, jsonRows.length);
}

function buildResultSource(tableName: string, snapshot: TableSnapshot, output: SqlQueryOutput): SqlResultSource {
  const currencies = output.currenciesBySnapshotId.get(snapshot.id);
  return {
    table: tableName,
    rows: snapshot.rowCount,
    partial: snapshot.subset && true,
    requests: snapshot.requestCount,
    arguments: snapshot.sentArgs ?? snapshot.args,
    defaults: snapshot.apiDefaults,
    ...(currencies?.length ? { currencies } : {}),
    fetchedAt: snapshot.fetchedAt.toISOString(),
  };
}
