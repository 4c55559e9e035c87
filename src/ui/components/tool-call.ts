/** Interprets tool results, for the console and the App, which reach the server in different ways. */
import { CORRECTED_SQL_META_KEY } from "../../core/mcp-meta.ts";
import { SQL_LOADING_PREFIX, type SqlLoadingResult } from "../../core/sql-result.ts";
import { formatItemCount, type LoadingProgress } from "./widgets.ts";

/** Keeps the repeated calls of a query within `limits.callsPerMinute` if `sql.waitSeconds` is short. */
const MIN_REPEAT_INTERVAL_MS = 1000;

export type UiToolContent = { _meta?: Record<string, unknown> } & (
  | { type: "text"; text: string }
  | { type: "image"; data: string; mimeType: string }
  | { type: "resource"; resource: { uri: string; mimeType: string; blob: string } }
);

export interface UiToolResult {
  content: [UiToolContent];
  isError?: boolean;
}

export interface UiCallOptions {
  signal?: AbortSignal;
  onProgress?(progress: LoadingProgress): void;
}

export class ToolResultError extends Error {
  constructor(
    message: string,
    /** For a rejected query, a complete query that passes the guard. */
    readonly correctedSql?: string,
  ) {
    super(message);
  }
}

/**
 * Calls `sendCall` for as long as it answers "loading", and returns the first content block of its last result. Throws
 * a `ToolResultError` for any other error result.
 */
export async function callUntilLoaded(
  sendCall: () => Promise<UiToolResult>,
  { signal, onProgress }: UiCallOptions = {},
): Promise<UiToolContent> {
  for (;;) {
    const minDuration = new Promise((resolve) => setTimeout(resolve, MIN_REPEAT_INTERVAL_MS));
    const {
      content: [content],
      isError,
    } = await sendCall();
    if (!isError) return content;
    const errorText = getToolContentText(content);
    if (!errorText.startsWith(SQL_LOADING_PREFIX))
      throw new ToolResultError(errorText, content._meta?.[CORRECTED_SQL_META_KEY] as string | undefined);
    onProgress?.(summarizeLoadingResult(JSON.parse(errorText)));
    await minDuration;
    signal?.throwIfAborted();
  }
}

export function getToolContentText(content: UiToolContent): string {
  return content.type === "text" ? content.text : "";
}

function summarizeLoadingResult({ tables }: SqlLoadingResult): LoadingProgress {
  const tableTexts = tables.map(({ profile, table, rows, total }) => {
    const rowText = total
      ? `${rows.toLocaleString("en")} of ${formatItemCount(total, "row")}`
      : formatItemCount(rows, "row");
    return `${profile ? `${profile}.` : ""}${table}: ${rowText}`;
  });
  return {
    done: tables.reduce((sum, { rows }) => sum + rows, 0),
    // NaN, and so an indeterminate bar, if any total is unknown.
    total: tables.reduce((sum, { total = Number.NaN }) => sum + total, 0),
    message: tables.length > 0 ? `Loading ${tableTexts.join(", ")}` : undefined,
  };
}
