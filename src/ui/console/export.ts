import type { SqlExportResult } from "../../core/sql-result.ts";
import { h } from "../components/dom.ts";
import type { RowExporter } from "../components/export-controls.ts";
import type { UiJsonObject } from "../components/json.ts";
import { getToolContentText } from "../components/tool-call.ts";
import { type ConsoleSession, callMcpTool } from "./mcp-client.ts";

/** Creates an exporter for the `sql.query` call with `queryArgs`, if the session has `sql.export`. */
export function createRowExporter(
  { credentials, tools }: ConsoleSession,
  { fresh: _fresh, ...queryArgs }: UiJsonObject,
): RowExporter | undefined {
  if (!tools.some(({ name }) => name === "sql.export")) return undefined;
  return async (format, callOptions) => {
    const content = await callMcpTool(credentials, "sql.export", { ...queryArgs, format }, callOptions);
    const file: SqlExportResult = JSON.parse(getToolContentText(content));
    startDownload(file);
    return { ...file, isDelivered: true };
  };
}

/** Downloads the export `file`. With `download`, an error response cannot replace the page and so end the session. */
export function startDownload(file: SqlExportResult): void {
  h("a", { href: file.url, download: "" }).click();
}
