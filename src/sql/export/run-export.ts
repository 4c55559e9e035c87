import { pathToFileURL } from "node:url";
import type { ExportBatch, ExportFormat, ExportWriter, RowSink } from "../../core/export.ts";
import { parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import type { SqlQueryResult } from "../../core/sql-result.ts";
import type { CallContext, ToolResult } from "../../core/tool.ts";
import type { ExportStores } from "../../storage/exports/export-stores.ts";
import type { SqlProfileResolver } from "../profiles/profile-resolver.ts";
import { runSqlQueryTool, type SqlQueryArguments } from "../query/run-query.ts";
import { ExportFile } from "./export-file.ts";

export interface ExportRequest {
  query: SqlQueryArguments;
  format: ExportFormat;
  stores: ExportStores;
}

/** Excel reads a CSV file as UTF-8 only if it starts with this. */
const BYTE_ORDER_MARK = Buffer.from("\ufeff");

/** Implements `sql.export`: runs the query with a `rowSink` that writes a file. A failure leaves no file. */
export async function runSqlExportTool(
  resolver: SqlProfileResolver,
  { query, format, stores }: ExportRequest,
  call: CallContext,
): Promise<ToolResult> {
  let file: ExportFile | undefined;
  let pendingWrite: Promise<void> | undefined;

  async function writeBatch(batch: ExportBatch, isFirst: boolean): Promise<void> {
    if (isFirst || !file) {
      await file?.writer.abort();
      file = new ExportFile(format, await openWriter(stores, call));
      if (format === "csv" && !call.exportTarget) await file.appendBatch({ bytes: BYTE_ORDER_MARK });
    }
    await file.appendBatch(batch);
  }

  const rowSink: RowSink = { format, writeBatch: (batch, isFirst) => (pendingWrite = writeBatch(batch, isFirst)) };
  try {
    const result = await runSqlQueryTool(resolver, query, { ...call, rowSink });
    const { columns, rows, truncated, ...summary } = parseLosslessJson(result.bytes) as SqlQueryResult;
    call.cancellation.throwIfCancelled();
    const { info, location } = await (file as ExportFile).commit({
      sql: query.sql,
      allowedGuards: query.allow,
      profile: resolver.selectedName,
      sourceTimeZones: await Promise.all(summary.sources.map(({ profile }) => getTimeZone(resolver, profile))),
      exportedAt: new Date().toISOString(),
      summary,
    });
    const { id, url, path, expiresAt } = location;
    const { rowCount, sizeBytes } = info;
    const text = stringifyLosslessJson({ url, path, ...{ rowCount, bytes: sizeBytes, expiresAt }, ...summary });
    const uri = url ?? (path && pathToFileURL(path).href);
    return { type: "text", bytes: Buffer.from(text), rowCount, exportedFile: { ...info, id, uri } };
  } catch (error) {
    // A timeout or a cancellation ends the query while a batch may still be written.
    await pendingWrite?.catch(() => {});
    await file?.writer.abort();
    throw error;
  }
}

async function getTimeZone(resolver: SqlProfileResolver, profileName?: string): Promise<string> {
  const sqlContext = profileName ? (await resolver.openProfile(profileName)).sqlContext : resolver.hostContext;
  return sqlContext.apiClient.settings.timeZone;
}

/** Opens the command line's own target, a download link for a call over HTTP, or else a local file. */
async function openWriter(
  stores: ExportStores,
  { exportTarget, getBaseUrl, caller }: CallContext,
): Promise<ExportWriter> {
  if (exportTarget) return exportTarget.openWriter();
  if (getBaseUrl) return (await stores.openLinkStore()).openWriter(caller, getBaseUrl());
  return (await stores.openLocalStore()).openWriter();
}
